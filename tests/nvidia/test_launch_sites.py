"""A launch's site is the program's line, behind the stubs that the real nvcc puts before it."""

from pathlib import Path

import pytest
from recording import LIBRARIES, analyze, need, record, run

SOURCES = Path(__file__).parent / "programs"


@pytest.mark.parametrize("flags", ["-O2", "-O2 -g", "-O0 -g"])
def test_a_launch_is_at_the_programs_line(flags):
    double = [SOURCES / "cudart_double.c", LIBRARIES / "librankscope-core.so"]
    headers = f"-I{Path(__file__).parents[2] / 'src'}"
    run(need("cc"), "-shared", "-fPIC", headers, *double, "-o", "libcudart_double.so")
    linking = ["-cudart", "none", "-L.", "-lcudart_double"]
    found_here = {"LD_LIBRARY_PATH": f"{Path.cwd()}:{LIBRARIES}"}
    run(need("nvcc"), *flags.split(), SOURCES / "launches.cu", *linking, env=found_here)
    record("-o", "out", "--", "./a.out", env=found_here)
    rows = analyze("tally", "--by", "site")["tally"]
    assert [(row["function"], row["calls"]) for row in rows] == [("step", 2)] * 2
    assert {row["line"] for row in rows} == ({14, 15} if "-g" in flags else {None})
