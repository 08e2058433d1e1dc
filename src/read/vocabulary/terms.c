/* read/vocabulary/terms.c: the names that frameworks and runtimes give to ranges, calls and groups.
 */
#include "model/rank.h"
#include "read/vocabulary/vocabulary.h"

const struct rs_term rs_terms_stalls[] = {
    {"collection", RS_STALL_COLLECTION,
     "^gc$, ^python gc$, gc collect, garbage collect, garbage collection, garbage collector, "
     "^built in function collect$"},
    {"loader", RS_STALL_LOADER,
     "data loader, data loading, data load, load data, load batch, batch generator, get batch, "
     "next batch, fetch batch, train dataloader next, iterator get next"},
    /* A checkpoint inside a longer name may be of activations, which is computation. */
    {"checkpoint", RS_STALL_CHECKPOINT,
     "^checkpoint$, ^checkpointing$, save * checkpoint, checkpoint * save, write checkpoint, "
     "save * ckpt, ckpt save, torch save, save state dict, save pretrained, "
     "torch serialization py * save$"},
    /* "Compiled" is not among them: a compiled region runs. */
    {"compilation", RS_STALL_COMPILATION,
     "^compile$, ^compilation$, ^recompile$, ^torch compile$, dynamo timed, compile inner, "
     "compile fx, entire frame compile, backend compile, jit compile, triton compile, "
     "triton compiler compiler py, torch dynamo convert frame py, xla compile, client compile, "
     "compile or get cached, nvrtc compile program"},
    {0},
};

/* Ranges that are each one step, for programs that do not number theirs. */
const struct rs_term rs_terms_steps[] = {
    {"step", true, ""},
    {0},
};

const struct rs_term rs_terms_comm_kernels[] = {
    {"communication", true, ""},
    {0},
};

/* As Megatron, MindSpeed, DeepSpeed and PyTorch's device meshes name them. The order makes
 * EXPERT_DATA_PARALLEL_GROUP and dp_cp data groups. */
const struct rs_term rs_terms_groups[] = {
    {"data group", RS_GROUP_DATA, "data, dp, ddp, edp, fsdp"},
    {"pipeline group", RS_GROUP_PIPELINE, "pipeline, pp"},
    {"tensor group", RS_GROUP_TENSOR, "tensor, tp"},
    {"expert group", RS_GROUP_EXPERT, "expert, ep, exp"},
    {"context group", RS_GROUP_CONTEXT, "context, cp"},
    {NULL, RS_GROUP_WORLD, "world, default"},
    {0},
};

const struct rs_term rs_terms_calls[] = {
    /* CUDA, HIP, Level Zero, AscendCL and MTIA agree on the first word. */
    {"synchronisation", RS_AWAITS_DEVICE,
     "synchronize, ^cl finish$, ^cl wait for events$, ^hsa signal wait, ^hsa amd signal wait, "
     "^ur queue finish$, ^ur event wait$"},
    {NULL, -1, "async, dto d, peer"},
    /* A copy that is not asynchronous first waits for what its stream still has to do. */
    {NULL, RS_AWAITS_DEVICE_PERHAPS,
     "memcpy, ^cuda free$, ^cuda free host$, ^cu mem free$, ^cu mem free v2$, ^hip free$, "
     "^hip host free$, ^aclrt free$"},
    {NULL, RS_AWAITS_MESSAGE,
     "^mpi test$, ^mpi testall$, ^mpi testany$, ^mpi testsome$, ^mpi probe$, ^mpi iprobe$, "
     "^mpi mprobe$, ^mpi improbe$, ^mpi request get status, ^mpi parrived$"},
    {NULL, RS_AWAITS_GROUP,
     "^mpi file open$, ^mpi file close$, ^mpi file sync$, ^mpi file set view$, "
     "^mpi file set size$, ^mpi file read * all$, ^mpi file write * all$, ^mpi file * all end$, "
     "^mpi file * all c$, ^mpi file * ordered$"},
    {NULL, RS_AWAITS_START, "^mpi init$, ^mpi init thread$, ^mpi session init$"},
    {NULL, RS_AWAITS_END, "^mpi finalize$, ^mpi session finalize$"},
    {NULL, RS_AWAITS_RELEASE, "^nccl comm finalize$, ^nccl comm destroy$, ^nccl comm abort$"},
    {NULL, RS_AWAITS_TRANSFER, "c10d functional wait tensor"},
    {0},
};

/* Python frames that are not the user's own code. Profilers cut the path before the package. */
const struct rs_term rs_terms_library_frames[] = {
    {"library", true,
     "site packages, dist packages, lib python, ^torch, ^torchvision, ^triton, ^numpy, ^jax, "
     "^frozen, ^string, ^contextlib py, ^threading py, ^queue py, ^selectors py, ^runpy py, "
     "^multiprocessing, ^concurrent futures, ^functools py, ^pickle py, ^copy py, ^zipfile, "
     "^typing py, ^weakref py, ^eval with key, torchinductor, inductor cache"},
    {0},
};
