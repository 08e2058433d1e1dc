"""stragglers and collectives on real MPI runs, in which rank 2 works 50 ms where others work 10."""

import pytest
from recording import analyze, record_scenario

# The calls do not show whether the excess is slower work, so it is priced as shared among the four.
ITERATIONS, EXCESS_NS = 16, 40_000_000 * 3 // 4


def worst(found):
    """A busy machine can hold up other ranks too, but by far less."""
    return next(finding for finding in found["findings"] if finding["kind"] == "slow-rank")


@pytest.mark.parametrize("scenario", ["slow-collectives", "slow-ring", "slow-polled"])
def test_the_planted_rank_is_named(scenario):
    record_scenario("openmpi", scenario, 4, "--trace")
    found = analyze("stragglers")
    assert worst(found)["rank"] == 2
    assert worst(found)["cost_ns"] == pytest.approx(ITERATIONS * EXCESS_NS, rel=0.5)
    assert {clock["offset_ns"] for clock in found["clocks"]} == {0}
    calls = analyze("collectives")["collectives"]
    assert all(row["matched"] == row["calls"] for row in calls)


@pytest.mark.parametrize("scenario", ["slow-broadcasts", "slow-overlapped"])
def test_waiting_that_is_passed_on_or_put_off_counts_as_gain(scenario):
    record_scenario("openmpi", scenario, 4, "--trace")
    finding = analyze("stragglers")["findings"][0]
    assert finding["rank"] == 2 and "if it is slower work" in finding["gain"]
    assert finding["cost_ns"] == pytest.approx(ITERATIONS * EXCESS_NS, rel=0.4)


def test_a_short_recording_without_a_trace_has_all_its_calls():
    record_scenario("openmpi", "slow-collectives", 4)
    found = analyze("stragglers")
    assert worst(found)["rank"] == 2
    assert worst(found)["cost_ns"] == pytest.approx(ITERATIONS * EXCESS_NS, rel=0.5)
    row = analyze("collectives")["collectives"][0]
    assert (row["op"], row["calls"], row["matched"]) == ("all_reduce", ITERATIONS, ITERATIONS)
    assert row["bytes"] == ITERATIONS * 32
