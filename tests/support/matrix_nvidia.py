"""Writes NCCL logs and nvprof files with traffic in them."""

GPU_TRACE = """\
==7== NVPROF is profiling process 7, command: ./app
==7== Profiling result:
"Start","Duration","Size","Device","Src Dev","Dst Dev","Unified Memory","Name"
ms,ms,KB,,,,KB,
1.0,0.1,4.000000,"V100 (0)",,,,"[CUDA memcpy HtoD]"
2.0,0.1,1.000000,"V100 (0)",,,,"[CUDA memcpy HtoA]"
3.0,0.1,2.000000,"V100 (1)",,,,"[CUDA memcpy DtoD]"
4.0,0.1,8.000000,"V100 (0)","V100 (0)","V100 (1)",,"[CUDA memcpy PtoP]"
5.0,0.1,,"V100 (1)",,,64.000000,"[Unified Memory Memcpy DtoH]"
"""

METRIC_TRACE = """\
==8== Profiling result:
"Device","Context","Stream","Kernel","nvlink_user_data_received","nvlink_user_data_transmitted",\
"sysmem_read_bytes","sysmem_write_bytes"
,,,,,,,
"V100 (0)","1","7","plain(float*)",0,0,1000,160
"V100 (0)","1","7","pair(float*, int)",4096,0,2000,160
"V100 (1)","1","7","triple(float*, float*, int)",0,8192,0,160
"""


def nccl_call(op, floats, root=0):
    return (
        f"{op}: opCount 0 sendbuff 0x1 recvbuff 0x2 count {floats} datatype 7 op 0 root {root} "
        "comm 0x50 [nranks={size}] stream (nil)"
    )


def nccl_log(size, calls_of, rings=(), gpus_a_host=8, first_gpu=0, ranks=None):
    """One communicator. `rings` are lists of ranks."""
    lines = []
    for rank in range(size) if ranks is None else ranks:
        gpu = first_gpu + rank % gpus_a_host
        texts = [
            f"Channel {channel:02}/{len(rings):02} : {' '.join(map(str, order))}"
            for channel, order in enumerate(rings if rank == 0 else ())
        ]
        texts.append(
            f"ncclCommInitRank comm 0x50 rank {rank} nranks {size} cudaDev {gpu} nvmlDev {gpu} "
            f"busId {gpu + 1}000 commId 0xabc - Init COMPLETE"
        )
        texts += [call.format(size=size) for call in calls_of(rank)]
        prefix = f"node{rank // gpus_a_host}:{100 + rank}:{100 + rank} [{gpu}] NCCL INFO "
        lines += [prefix + text + "\n" for text in texts]
    return "".join(lines)
