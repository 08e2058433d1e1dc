/* diagnose/thresholds.h: every number that a verdict depends on, with its reason.
 * tests/cli/test_thresholds*.py have a job on either side of each. */
#ifndef RS_DIAGNOSE_THRESHOLDS_H
#define RS_DIAGNOSE_THRESHOLDS_H

/* Of the job's time. A smaller loss is within what two runs of one job differ by. */
static const double RS_CUT_OFF = 0.03;

/* Of the job's time. A replay that misses by more has left out too much for its gains to hold. */
static const double RS_REPLAY_MISS = 0.10;

/* Of the job's time. With more of it unexplained, a verdict cannot speak for the whole job. */
static const double RS_BLIND_SHARE = 0.10;

/* Of a peer's time. Sound devices of one model differ by a few percent. It counts double where
 * there are too few periods to measure the noise. */
static const double RS_CLEARLY_MORE = 0.05;

/* The fewest periods in which a fault can be seen to stay or to move, or one to differ from most.
 */
static const double RS_ENOUGH_PERIODS = 3;

/* Standard deviations. Among thousands of sound ranks, none is this far out by chance. */
static const double RS_NOISE_WIDTHS = 4;

/* Of the ranks. Fewer fast ones than this are lucky, and do not make all the others slow. */
static const double RS_FEWEST_SOUND = 0.2;

/* Of a rank's work. Less of it in common with other ranks says too little of its device's speed. */
static const double RS_COMMON_WORK = 0.05;

/* Of a fault's time. A rank that has this much of it is its culprit; otherwise the fault moves. */
static const double RS_STAYS = 2.0 / 3;

/* By how much the busiest rank of a period exceeds the mean. Where no sizes show that the work is
 * uneven, less than this is the noise of a large job. */
static const double RS_UNEVEN = 0.10;

/* By how much a step exceeds the usual one. Logging and the like add less. */
static const double RS_SLOW_STEP = 0.15;

/* Times a transfer of the same size elsewhere. Sound links differ by less, by their place in the
 * network and by what runs beside them. */
static const double RS_SLOW_LINK = 1.5;

/* Bytes a nanosecond. One core copies no faster, however much time it is given. */
static const double RS_COPY_BYTES_A_NS = 10;

/* Of the job's time. Evenly loaded ranks lose less to the order of their messages, unless they take
 * turns. */
static const double RS_TAKING_TURNS = 0.3;

/* Of what a faster host would gain. If removing its synchronisations gains as much, that is the
 * smaller change. */
static const double RS_SYNC_SUFFICES = 0.8;

/* Steps. Few jobs run for more, so memory that lasts longer is no finding: a list of losses grows
 * too. */
static const double RS_LONGEST_RUN = 1e6;

/* Steps. Where the capacity is unknown, the job is taken to use at least a hundredth of it. */
static const double RS_STEPS_TO_DOUBLE = 1e4;

/* A fault that has lasted so long is more than a hiccup of the host, and can still be reported
 * within 15 s of its start. */
static const double RS_LASTING_NS = 7e9;

/* Of a fault's time: so much of the run beyond its edge is too little to call sound. The second is
 * for a single window, which noise can hide a fault in. */
static const double RS_EDGE_SHARE = 0.05, RS_EDGE_WINDOW = 0.2;

/* Of a call's mean size. Where it differs by more, the program is in another phase. */
static const double RS_SAME_SIZES = 0.25;

/* Of a window's time. Where the work's share differs by more, one window cannot speak for another.
 */
static const double RS_SAME_SHARE = 0.10;

/* What one look of `watch` takes in: enough for a lasting fault with sound time before it, and
 * enough steps to measure their noise. */
static const double RS_HORIZON_NS = 12e9, RS_HORIZON_PACES = 8;

/* Shorter steps are remembered together, since single ones are mostly noise. */
static const double RS_SHORTEST_PACE_NS = 0.5e9;

/* Without progress, for a hang. Few jobs stand still for so long without having done so before. */
static const double RS_HANG_NS = 10e9;

/* Times the longest pause that has ended. Saving varies with the load on the file system. */
static const double RS_LONGER_PAUSE = 2;

/* A fault that returns within this time is the same one. */
static const double RS_ALARM_MEMORY_NS = 60e9;

#endif
