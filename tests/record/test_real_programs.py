"""LAMMPS and hpcc, unmodified."""

import re
from pathlib import Path

from recording import analyze, calls, cells, mpiexec, need, record, traffic

MELT = Path(__file__).parent / "programs" / "in.melt"
# One word a line: the values of hpcc's example, for 2 x 2 ranks, with a matrix of order 256.
HPCC_INPUT = (
    "title title HPL.out 8 1 256 1 80 0 1 2 2 16.0 1 2 1 4 1 "
    "2 1 1 1 1 1 1 2 64 0 0 1 8 ##### 0 1200 0 40"
)
MONITOR = {
    "OMPI_MCA_pml": "ob1,monitoring",
    "OMPI_MCA_pml_monitoring_enable": "2",
    "OMPI_MCA_pml_monitoring_enable_output": "3",
    "OMPI_MCA_pml_monitoring_filename": "monitor",
}


def monitored_cells():
    """Open MPI's own count of the program's point-to-point messages."""
    text = "".join(path.read_text() for path in Path().glob("monitor.*.prof"))
    lines = re.findall(r"^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs", text, re.MULTILINE)
    return {(f"rank{a}", f"rank{b}"): (int(size), int(count)) for a, b, size, count in lines}


def test_the_lammps_matrix_equals_open_mpis_monitor():
    lammps = [need("lmp"), "-in", MELT, "-log", "none"]
    record("-o", "out", "--trace", "--", *mpiexec("openmpi", 4), *lammps, env=MONITOR)
    expected = monitored_cells()
    assert len(expected) == 8 and expected["rank0", "rank1"] != expected["rank1", "rank0"]
    assert cells("p2p") == expected

    moved = traffic("name", "direction")
    assert moved["MPI_Send", "sent"] == moved["MPI_Irecv", "received"]
    tally = analyze("tally", "--per-rank")
    assert tally["warnings"] == []
    for row in analyze("breakdown")["breakdown"]:
        # The breakdown comes from the trace and the tally from the counters, each rounded.
        own = [total for total in tally["tally"] if total["rank"] == row["rank"]]
        own = [total for total in own if total["name"] not in ("MPI_Init", "MPI_Finalize")]
        rounding_ns = sum(total["calls"] for total in own)
        in_calls_ns = row["comm_ns"] + row["io_ns"]
        assert abs(in_calls_ns - sum(total["total_ns"] for total in own)) <= rounding_ns


def test_hpcc_passes_its_own_checks():
    Path("hpccinf.txt").write_text("\n".join(HPCC_INPUT.split()) + "\n")
    record("-o", "out", "--", *mpiexec("openmpi", 4), need("hpcc"))
    assert "\nSuccess=1\n" in Path("hpccoutf.txt").read_text()
    assert calls()["MPI_Finalize"] == 4 and analyze("tally")["warnings"] == []
    assert len([1 for source, target in cells("p2p") if source != target]) == 12
