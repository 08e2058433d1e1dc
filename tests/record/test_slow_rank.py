"""stragglers and collectives on real MPI runs, in which rank 2 works 30 ms where others work 10."""

import pytest
from recording import analyze, column, record_scenario

ITERATIONS, EXCESS_NS = 16, 20_000_000


def blamed(found):
    return [row["rank"] for row in found["stragglers"] if row["straggler"]]


@pytest.mark.parametrize("scenario", ["slow-collectives", "slow-ring"])
def test_the_planted_rank_is_named(scenario):
    record_scenario("openmpi", scenario, 4, "--trace")
    found = analyze("stragglers")
    assert blamed(found) == [2]
    assert found["findings"][0]["cost_ns"] == pytest.approx(ITERATIONS * EXCESS_NS, rel=0.4)
    assert column(found["stragglers"], "waits_for", "rank")[1] == 2
    assert {clock["offset_ns"] for clock in found["clocks"]} == {0}
    calls = analyze("collectives")["collectives"]
    assert all(row["matched"] == row["calls"] for row in calls)


def test_a_recording_without_a_trace_is_judged_by_its_sums():
    record_scenario("openmpi", "slow-collectives", 4)
    found = analyze("stragglers")
    assert blamed(found) == [2] and found["whatif"][0]["slowdown"] is None
    assert "By sums alone" in found["findings"][0]["message"]
    row = analyze("collectives")["collectives"][0]
    assert (row["op"], row["calls"], row["wait_ns"]) == ("all_reduce", ITERATIONS, None)
    assert row["bytes"] == ITERATIONS * 32
