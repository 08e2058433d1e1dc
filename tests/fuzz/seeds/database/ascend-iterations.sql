CREATE TABLE AllReduce_0(model_id, index_id, all_reduce_start, all_reduce_end);
INSERT INTO "AllReduce_0" VALUES(1,1,2,3);
CREATE TABLE ClusterStepTrace_0(device_id, model_id, iteration_id, bp_end, iteration_time, fp_bp_time);
INSERT INTO "ClusterStepTrace_0" VALUES(0,1,1,5,9,4);
