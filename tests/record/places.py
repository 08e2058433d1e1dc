"""Builds and records programs/places.c, as a user would."""

from pathlib import Path

from recording import mpiexec, need, record, run

SOURCE = Path(__file__).parent / "programs" / "places.c"


def line_of(word):
    lines = SOURCE.read_text().splitlines()
    [number] = [i + 1 for i, line in enumerate(lines) if f"/* {word} */" in line]
    return number


def site(function, word):
    return f"{function} (places.c:{line_of(word)})"


def build(*flags, abi="openmpi", env=None):
    run(need(f"mpicc.{abi}"), "-O1", "-g", "-w", *flags, SOURCE, "-o", "places", env=env)
    return Path("places").resolve()


def record_places(
    scenario, *flags, ranks=2, turns=10, abi="openmpi", out="out", before=(), env=None
):
    program = Path("places").resolve() if Path("places").exists() else build(abi=abi)
    launch = [*before, *mpiexec(abi, ranks), program, scenario, turns]
    return record("-o", out, "--no-tally", *flags, "--", *launch, env=env)
