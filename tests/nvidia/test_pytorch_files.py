"""Traces and dumps that the real PyTorch wrote on the rig. `scripts/check-pytorch` makes them."""

from pathlib import Path

import pytest
from recording import analyze, cells
from torch_truth import HANGS, PIECE, PIECES, TRACED_STEPS, bytes_by_op, culprits, traced_bytes

FILES = Path(__file__).parent / "pytorch"

pytestmark = pytest.mark.parametrize("release", sorted(FILES.iterdir()), ids=lambda path: path.name)


@pytest.mark.parametrize("scenario", PIECES)
def test_each_collective_has_its_bytes(release, scenario):
    assert bytes_by_op(release / scenario) == traced_bytes(scenario)


def test_batched_and_single_messages_have_their_peers(release):
    assert cells("p2p", release / "calls") == {
        ("rank0", "rank1"): (TRACED_STEPS * PIECE, TRACED_STEPS),
        ("rank1", "rank0"): (2 * TRACED_STEPS * PIECE, 2 * TRACED_STEPS),
    }
    operations = analyze("collectives", path=release / "calls")["operations"]
    assert {(row["group"], row["group_size"]) for row in operations} == {("0", 2)}


@pytest.mark.parametrize("call", HANGS)
def test_dumps_name_the_rank_that_left_a_call_out(release, call):
    assert culprits(release / f"hang-{call}") == [1]
