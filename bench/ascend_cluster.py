"""Makes a cluster folder of any size out of one real rank's folder.

Usage: python bench/ascend_cluster.py RANK_FOLDER TARGET [RANKS]
RANK_FOLDER is a *_ascend_pt folder with text output, of rank 0 in a group of eight. Each eight
ranks get a group of their own and no metadata, so link numbers must be resolved across ranks.
The other files are copied, since hard links to one file would be read only once.
"""

import json
import re
import shutil
import sys
from pathlib import Path

OUTPUT = "ASCEND_PROFILER_OUTPUT"
GROUP_SIZE = 8
RENUMBERED = ("communication.json", "communication_matrix.json")


def as_rank(text: str, rank: int) -> str:
    """A group's id keeps its last three digits, which the names of its calls repeat."""
    group, number = divmod(rank, GROUP_SIZE)
    text = re.sub(r'@\d+(\d{3})"', lambda match: f'@{10**12 + group}{match[1]}"', text)
    return re.sub(
        r'"(\d+)-(\d+)"',
        lambda match: '"{}-{}"'.format(*((int(n) + number) % GROUP_SIZE for n in match.groups())),
        text,
    )


def generate(template: Path, target: Path, ranks: int) -> None:
    info = json.loads(next(template.glob("profiler_info*.json")).read_text())
    texts = {name: (template / OUTPUT / name).read_text() for name in RENUMBERED}
    shared = [path for path in (template / OUTPUT).iterdir() if path.name not in texts]
    for rank in range(ranks):
        folder = target / f"node{rank // GROUP_SIZE}_{4000 + rank}_20250101120000000_ascend_pt"
        output = folder / OUTPUT
        output.mkdir(parents=True)
        (folder / f"profiler_info_{rank}.json").write_text(json.dumps(info | {"rank_id": rank}))
        for name, text in texts.items():
            (output / name).write_text(as_rank(text, rank))
        for path in shared:
            shutil.copyfile(path, output / path.name)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        raise SystemExit(__doc__)
    generate(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 1024)
