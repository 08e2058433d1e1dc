"""The real EZTrace's OTF2 archives, against our own recording of the same program."""

from pathlib import Path

from recording import analyze, built, calls, cells, column, mpiexec, need, record, run


def both(ranks, *program):
    launcher = mpiexec("openmpi", ranks)
    run(*launcher, need("eztrace"), "-t", "openmpi", *program)
    record("-o", "out", "--trace", "--no-tally", "--", *launcher, *program)
    (archive,) = Path().glob("*_trace")
    return archive


def sizes(path):
    found = {}
    for row in analyze("collectives", path=path)["collectives"]:
        if row["op"] not in ("other", "barrier"):
            found.setdefault((row["rank"], row["op"]), []).append((row["calls"], row["bytes"]))
    return {key: sorted(rows) for key, rows in found.items()}


def test_peers_and_bytes_are_those_that_we_record():
    archive = both(4, built("every-collective-openmpi"))
    assert cells("p2p", archive) == {("rank2", "rank0"): (28, 1), ("rank3", "rank1"): (28, 1)}
    assert sizes(archive) == sizes("out")
    assert not analyze("collectives", path=archive)["warnings"]


def test_lammps():
    script = Path(__file__).parent / "programs/in.melt"
    archive = both(2, need("lmp"), "-in", script, "-log", "none")
    theirs, ours = (
        column(analyze("tally", path=path)["tally"], "bytes", "name") for path in (archive, "out")
    )
    assert calls(archive).items() <= calls().items()
    assert theirs["MPI_Send"] == ours["MPI_Send"] > 0
    said = " ".join(analyze("collectives", path=archive)["warnings"])
    assert "MPI_Irecv" in said and "MPI_Sendrecv" in said
