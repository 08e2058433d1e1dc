"""The script that keeps the layers apart."""

import pytest
from harness import ROOT, run


@pytest.mark.parametrize(
    ("file", "include", "status"),
    [
        ("analyze/a.c", '"model/rank.h"', 0),
        ("analyze/a.c", '"read/reader.h"', 1),
        ("analyze/a.c", '"model/../read/reader.h"', 1),
        ("read/a.c", '"record/format.h"', 0),
        ("record/a.c", '"base/vec.h"', 1),
        ("unheard_of/a.c", '"base/vec.h"', 1),
    ],
)
def test_includes(tmp_path, file, include, status):
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text(f"#include <stdio.h>\n#include {include}\n")
    done = run(tmp_path, program=ROOT / "scripts/check-layers", status=status)
    assert (f"{file}:2" in done.stderr) == bool(status)
