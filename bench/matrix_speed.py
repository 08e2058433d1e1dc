"""Times `matrix` on NCCL logs of large jobs, against `info`, which reads them and does no more."""

import tempfile
from pathlib import Path

from timing import BUILD, Command, best_seconds, peak_bytes, print_table

GPUS_A_HOST = 8
ROUNDS = 3


def write_log(path: Path, ranks: int, peers: int) -> None:
    """Each rank takes part in an all-reduce, and sends to `peers` others."""
    call = (
        "{}: opCount 0 sendbuff 0x1 recvbuff 0x2 count 1000000 datatype 7 op 0 root {} "
        f"comm 0x50 [nranks={ranks}] stream (nil)"
    )
    with path.open("w") as log:
        for rank in range(ranks):
            gpu = rank % GPUS_A_HOST
            lines = [
                f"ncclCommInitRank comm 0x50 rank {rank} nranks {ranks} cudaDev {gpu} "
                f"nvmlDev {gpu} busId {gpu + 1}000 commId 0xabc - Init COMPLETE",
                call.format("AllReduce", 0),
                *(call.format("Send", (rank + 1 + 37 * i) % ranks) for i in range(peers)),
            ]
            prefix = f"node{rank // GPUS_A_HOST}:{100 + rank}:{100 + rank} [{gpu}] NCCL INFO "
            log.writelines(f"{prefix}{line}\n" for line in lines)


def measure(folder: Path, ranks: int, peers: int) -> list[str]:
    log = folder / "nccl.log"
    write_log(log, ranks, peers)
    matrix: Command = [BUILD / "rankscope", "matrix", log]
    contenders: dict[str, tuple[Command, bool]] = {
        "info": ([BUILD / "rankscope", "info", log], False),
        "matrix": (matrix, False),
        "plot": ([*matrix, "--plot", folder / "matrix.png"], False),
    }
    seconds = best_seconds(contenders, ROUNDS)
    return [
        f"{ranks:,}",
        f"{ranks * (peers + 1):,}",
        *(f"{seconds[name]:.2f} s" for name in contenders),
        f"{peak_bytes(matrix) / 1e6:.0f} MB",
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(Path(folder), 10_000, peers) for peers in (2, 26)]
    print_table(["Ranks", "Rows", "`info`", "`matrix`", "with `--plot`", "Peak memory"], rows)


if __name__ == "__main__":
    main()
