"""A job on either side of each number in diagnose/thresholds.h, so near that twice or half the
number changes one verdict. Those of long runs are in test_thresholds_of_time.py."""

import struct

import pytest
from harness import pick, rows, tables
from launch_traces import call, launched
from long_recordings import Phase, image, record
from long_recordings import write as write_recording
from model_traces import Trace, transformer
from rounds import gemm, pause, write_rounds
from simulator import simulate
from traces import ALL_REDUCE, SEND_RECV, annotation, kernel, write


def kinds(job):
    return pick(rows("summary", job), "kind")


@pytest.mark.parametrize(("share", "is_shown"), [(0.02, False), (0.045, True)])
def test_cut_off(tmp_path, share, is_shown):
    def collect(start):
        return annotation("gc.collect", start, 100_000 * share)

    job = write_rounds(tmp_path, 2, 4, lambda *_: [collect, gemm(100_000 * (1 - share))])
    assert kinds(job) == ["shared-stall"] * is_shown


@pytest.mark.parametrize(("unlogged", "has_gain"), [(7, True), (15, False)])
def test_replay_miss(tmp_path, unlogged, has_gain):
    lines = ["rank,step,op,group,start_ms,duration_ms"]
    for step in range(4):
        for rank in range(2):
            lines.append(f"{rank},{step},compute,,{100 * step},{80 - unlogged}")
            lines.append(f"{rank},{step},all_reduce,all,{100 * step + 80},20")
    (tmp_path / "log.csv").write_text("\n".join(lines) + "\n")
    findings = rows("summary", tmp_path)
    assert pick(findings, "kind") == ["exposed-comm"] + ["cannot-tell"] * (not has_gain)
    assert (findings[0]["gain_ratio"] is not None) == has_gain


@pytest.mark.parametrize(("missing", "cannot_tell"), [(7000, False), (15_000, True)])
def test_blind_share(tmp_path, missing, cannot_tell):
    """The host stays blocked on the device after the last recorded kernel."""
    events = [*launched(1, 1, 10, 100_000 - missing), call("cudaDeviceSynchronize", 5, 100_000)]
    assert kinds(write(tmp_path / "t.json", events)) == ["cannot-tell"] * cannot_tell


@pytest.mark.parametrize(("slowness", "is_named"), [(1.04, False), (1.07, True)])
def test_clearly_more(tmp_path, slowness, is_named):
    job = write_rounds(tmp_path, 8, 4, lambda rank, _: [gemm(10_000 * slowness ** (rank == 5))])
    assert pick(rows("summary", job), "ranks") == ["5"] * is_named


@pytest.mark.parametrize(("steps", "pattern"), [(2, None), (4, "constant")])
def test_enough_periods(tmp_path, steps, pattern):
    job = write_rounds(tmp_path, 4, steps, lambda rank, _: [gemm(15_000 if rank == 1 else 10_000)])
    assert pick(rows("stragglers", job), "rank", "pattern")[0] == (1, pattern)


@pytest.mark.parametrize(("deviations", "is_slow"), [(3, False), (6, True)])
def test_noise_widths(tmp_path, deviations, is_slow):
    """The median distance from the usual step is 1,000, which is 1/1.48 standard deviations."""
    lengths = [9000, 11_000, 9000, 10_000, 11_000, 9000, 10_000 + 1483 * deviations]
    job = write_rounds(tmp_path, 2, len(lengths), lambda _, step: [gemm(lengths[step])])
    assert kinds(job) == ["slow-step"] * is_slow


@pytest.mark.parametrize(("fast", "are_sound"), [(3, False), (6, True)])
def test_fewest_sound(tmp_path, fast, are_sound):
    job = write_rounds(tmp_path, 20, 4, lambda rank, _: [gemm(10_000 if rank < fast else 15_000)])
    assert sum(pick(tables("stragglers", job)["hosts"], "exclude")) == (20 - fast) * are_sound


@pytest.mark.parametrize(("common", "cause"), [(0.035, "more work"), (0.07, "slower kernels")])
def test_common_work(tmp_path, common, cause):
    def deeds(rank, _):
        time = 15_000 if rank == 1 else 10_000
        return [
            gemm(time * (1 - common), size=2 + rank),
            gemm(1, name="zero"),
            gemm(time * common, name="adam"),
        ]

    job = write_rounds(tmp_path, 4, 4, deeds)
    assert pick(rows("summary", job), "ranks", "cause") == [("1", cause)]


@pytest.mark.parametrize(("struck", "pattern"), [(5, "intermittent"), (9, "constant")])
def test_stays(tmp_path, struck, pattern):
    job = write_rounds(
        tmp_path, 4, 10, lambda r, step: [pause(5000 * (r == 1 and step < struck)), gemm(10_000)]
    )
    assert pick(rows("stragglers", job), "rank", "pattern")[0] == (1, pattern)


@pytest.mark.parametrize(("excess", "is_uneven"), [(0.07, False), (0.15, True)])
def test_uneven(tmp_path, excess, is_uneven):
    def deeds(rank, step):
        return [gemm(10_000 * (1 + (excess if rank == step % 4 else -excess / 3)), size=None)]

    assert kinds(write_rounds(tmp_path, 4, 8, deeds)) == ["moving-straggler"] * is_uneven


@pytest.mark.parametrize(("length", "is_slow"), [(11_200, False), (12_200, True)])
def test_slow_step(tmp_path, length, is_slow):
    job = write_rounds(tmp_path, 2, 3, lambda _, step: [gemm(length if step == 1 else 10_000)])
    assert kinds(job) == ["slow-step"] * is_slow


@pytest.mark.parametrize(("slowness", "is_slow"), [(1.3, False), (2, True)])
def test_slow_link(tmp_path, slowness, is_slow):
    job = simulate(tmp_path, tp=2, dp=4, steps=4, transfer_us=2000, slow_link={1: slowness})
    assert ("slow link" in pick(rows("summary", job), "cause")) == is_slow


@pytest.mark.parametrize(("in_turn", "is_serial"), [(10, False), (30, True)])
def test_taking_turns(tmp_path, in_turn, is_serial):
    """Four ranks pass a token round, and hold it for a part of their 100 ms of work. That makes a
    round 23% or 47% longer than it need be."""

    def message(name, peer, start, end):
        key = "Dst Rank" if name == "send" else "Src Rank"
        args = {"Collective name": name, key: peer % 4, "Process Group Name": "0"}
        return kernel(SEND_RECV, start, end - start, stream=20, args=args)

    held, free = 1000 * in_turn, 1000 * (100 - in_turn)
    for rank in range(4):
        events = []
        for number in range(5):
            start = 1 + number * (free + 4 * held + 20)
            got, last = start + free + rank * held, start + free + 4 * held
            passed = got + held
            events += [kernel("a", start, free), kernel("b", got, held - 10)]
            events += [message("recv", rank - 1, start + free, got)] * (rank > 0)
            events += [message("send", rank + 1, passed - 10, passed)]
            events += [message("recv", 3, passed, last)] * (rank == 0)
            arrival = last if rank == 0 else passed
            events += [kernel(ALL_REDUCE, arrival, last + 20 - arrival, stream=24)]
        write(tmp_path / f"{rank}.json", events, rank=rank, world=4)
    assert ("serialised" in kinds(tmp_path)) == is_serial


@pytest.mark.parametrize(("pause_us", "kind"), [(1100, "sync"), (1700, "host-late")])
def test_sync_suffices(tmp_path, pause_us, kind):
    """Without the wait, the first kernel would hide 1,000 of the pause."""
    events = [
        *launched(1, 1, 10, 1000),
        call("cudaStreamSynchronize", 5, 1005),
        *launched(2, 1010 + pause_us, 1015 + pause_us, 100),
    ]
    assert kinds(write(tmp_path / "t.json", events))[0] == kind


def crowded_job(folder, phase, in_calls=0.0, between=0.0):
    """Both ranks are without a processor for those shares of their time."""
    span_ns = phase.calls * phase.call_ns
    shares = round(in_calls * span_ns), round(between * span_ns)

    def make(rank):
        usage = struct.pack("<iI8Q128x", rank + 1, 2, *[span_ns] * 3, 0, 100, *shares, 1)
        return image(rank, 2, [phase], traced=1, more=[record(16, usage, 1)])

    return write_recording(folder, 2, make)


@pytest.mark.parametrize(("share", "is_crowded"), [(0.02, False), (0.045, True)])
def test_cut_off_of_waiting_for_a_processor(tmp_path, share, is_crowded):
    job = crowded_job(tmp_path, Phase(100, 1_000_000), between=share)
    assert pick(rows("summary", job), "cause") == ["oversubscribed"] * is_crowded


def test_copy_bytes_a_ns(tmp_path):
    """Of a transfer's millisecond, copying 4 MB takes 0.4 however free the processors are."""
    job = crowded_job(tmp_path, Phase(100, 1_000_000, 1_000_000, size=4_000_000), in_calls=0.5)
    (finding,) = [row for row in rows("summary", job) if row["cause"] == "oversubscribed"]
    assert finding["gain_ratio"] == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize(("leak_bytes", "runs_out"), [(60_000, False), (120_000, True)])
def test_longest_run(tmp_path, leak_bytes, runs_out):
    """Nearly 80 GB are free."""
    path = transformer(fused=True, steps=4, leak_bytes=leak_bytes).write(tmp_path / "t.json")
    assert ("memory-growth" in kinds(path)) == runs_out


@pytest.mark.parametrize(("leak_bytes", "matters"), [(7000, False), (14_000, True)])
def test_steps_to_double(tmp_path, leak_bytes, matters):
    trace = Trace()
    trace.allocated = 10**8
    for number in range(4):
        with trace.step(number):
            trace.allocate(1 + number, leak_bytes)
    assert ("memory-growth" in kinds(trace.write(tmp_path / "t.json", {"id": 0}))) == matters
