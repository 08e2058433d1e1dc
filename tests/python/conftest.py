"""The package of the build, for these tests and for the programs that they start."""

import os
import sys

from harness import BUILD

sys.path.insert(0, str(BUILD / "python"))
os.environ["PYTHONPATH"] = str(BUILD / "python")
