"""Whether the build under test has sanitizers."""

import pytest
from harness import BUILD

IS_SANITIZED = "RANKSCOPE_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text()
large = pytest.mark.skipif(IS_SANITIZED, reason="unoptimised, it takes fifteen times as long")
