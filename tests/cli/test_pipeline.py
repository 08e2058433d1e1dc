"""pipeline, on simulated schedules whose bubbles have closed forms."""

import struct
import xml.etree.ElementTree as ElementTree

import large_job
import pytest
from harness import pick, result, rows, run, tables
from pytest import approx
from schedules import (
    LOG_HEADER,
    NOTATIONS,
    annotated,
    in_steps,
    launched,
    log_rows,
    simulate,
    unannotated,
    write_ranks,
)
from traces import ALL_REDUCE, SEND_RECV, annotation, event, kernel, launch, op, write

P, M = 8, 16
CLOSED_FORMS = {
    "gpipe": ({}, (P - 1) / (M + P - 1)),
    "1f1b": ({}, (P - 1) / (M + P - 1)),
    "interleaved": ({"chunks": 2}, (P - 1) / (2 * M + P - 1)),
    "zero-bubble": ({"us": {"F": 100, "B": 100, "W": 100}}, (P - 1) / (3 * M + P - 1)),
}


@pytest.mark.parametrize("name", CLOSED_FORMS)
@pytest.mark.parametrize("notation", NOTATIONS)
@pytest.mark.parametrize("form", [annotated, launched])
@pytest.mark.parametrize("stride", [1, 64])
def test_closed_forms(tmp_path, name, notation, form, stride):
    options, ratio = CLOSED_FORMS[name]
    schedule = simulate(name, P, M, **options)
    write_ranks(tmp_path, [form(passes, NOTATIONS[notation]) for passes in schedule], stride)
    found = tables("pipeline", tmp_path, "--strict")
    assert pick(found["schedule"], "name", "stages", "microbatches") == [(name, P, M)]
    assert pick(found["schedule"], "bubble_ratio", "ideal_bubble_ratio") == [approx((ratio, ratio))]
    assert pick(found["pipeline"], "rank", "stage") == [(stride * s, s) for s in range(P)]
    assert pick(found["pipeline"], "bubble_ratio") == approx([ratio] * P)


def test_the_ideal_of_zero_bubble_follows_the_lengths_of_its_passes(tmp_path):
    schedule = simulate("zero-bubble", us={"F": 100, "B": 120, "W": 70})
    found = tables("pipeline", write_ranks(tmp_path, map(annotated, schedule)))
    ratio = 3 * 150 / (8 * 290 + 3 * 150)
    assert pick(found["schedule"], "bubble_ratio", "ideal_bubble_ratio") == [approx((ratio, ratio))]
    assert pick(found["pipeline"], "weight_ns") == [560000] * 4


@pytest.mark.parametrize("name", ["1f1b", "gpipe"])
def test_the_bubble_is_split(tmp_path, name):
    table = rows("pipeline", write_ranks(tmp_path, map(annotated, simulate(name))))
    assert pick(table, "forward_ns", "backward_ns", "bubble_ns") == [(800000, 1600000, 900000)] * 4
    # Before its first B, stage s waits for s forward passes and for the later stages' B; in GPipe
    # also for their last F.
    turn_us = 200 if name == "1f1b" else 300
    warm_up = [1000 * (100 * s + turn_us * (3 - s)) for s in range(4)]
    assert pick(table, "warmup_ns") == warm_up
    assert [row["steady_ns"] + row["cooldown_ns"] for row in table] == [
        900000 - ns for ns in warm_up
    ]
    assert pick(table, "steady_ns") == [0] * 4


def test_a_heavy_stage_bounds_the_pipeline_and_starves_the_others(tmp_path):
    write_ranks(tmp_path, map(annotated, simulate("1f1b", heavy=2)))
    found = tables("pipeline", tmp_path)
    assert pick(found["schedule"], "bounding_stage", "bounding_rank") == [(2, 2)]
    assert [row["steady_ns"] > 0 for row in found["pipeline"]] == [True, True, False, True]
    assert "Stage 2 bounds the pipeline" in run("pipeline", tmp_path).stdout


def test_virtual_stages_have_their_own_sums(tmp_path):
    schedule = simulate("interleaved", 2, 4, chunks=2, heavy=3)
    found = tables(
        "pipeline", write_ranks(tmp_path, [annotated(p, NOTATIONS["PP"]) for p in schedule])
    )
    assert pick(found["chunks"], "chunk", "rank", "forward_ns") == [
        (0, 0, 400000),
        (1, 1, 400000),
        (2, 0, 400000),
        (3, 1, 1200000),
    ]


def test_replicas_and_steps_have_their_own_step_times(tmp_path):
    fast, slow = simulate("1f1b", 2, 4), simulate("1f1b", 2, 4, heavy=1)
    lines = [
        *log_rows(fast),
        *log_rows(slow, replica=1, first_rank=2),
        *log_rows(slow, step_number=2),
    ]
    (tmp_path / "log.csv").write_text(LOG_HEADER + "".join(lines))
    table = rows("pipeline", tmp_path, "--per-step", "--ranks", "0-3")
    assert pick(table[::2], "replica", "step", "step_ns") == [
        (0, 1, 1500000),
        (0, 2, 3900000),
        (1, 1, 3900000),
    ]
    assert pick(rows("pipeline", tmp_path)[:1], "steps", "step_ns") == [(2, 5400000)]


@pytest.mark.parametrize("name", ["1f1b", "gpipe"])
@pytest.mark.parametrize("stages", [[0, 0, 1, 1, 2, 2], [0, 1, 2, 0, 1, 2]])
def test_unnamed_stages_of_two_replicas(tmp_path, name, stages):
    schedule = simulate(name, 3)
    found = result("pipeline", write_ranks(tmp_path, [annotated(schedule[s]) for s in stages]))
    table = sorted(found["tables"]["pipeline"], key=lambda row: row["rank"])
    assert pick(table, "stage", "replica") == [
        (s, stages[:i].count(s)) for i, s in enumerate(stages)
    ]
    assert any("estimated from the order" in note for note in found["notes"])


def test_a_pipeline_group_tells_stage_and_depth(tmp_path):
    group = {"pg_name": "7", "pg_desc": "PIPELINE_MODEL_PARALLEL_GROUP", "ranks": [3, 11, 19, 27]}
    write(tmp_path / "t.json", annotated(simulate("gpipe")[2]), rank=19, groups=[group])
    found = result("pipeline", tmp_path)
    assert pick(found["tables"]["pipeline"], "stage") == [2]
    assert pick(found["tables"]["schedule"], "stages", "stage_source") == [(4, "stated")]
    assert "only 1 of the pipeline's stages is present" in found["warnings"][0]["message"]


def test_absent_stages_of_1f1b_are_counted(tmp_path):
    found = tables("pipeline", write_ranks(tmp_path, map(annotated, simulate("1f1b", P, M)[::2])))
    assert pick(found["pipeline"], "stage") == [0, 2, 4, 6]
    assert pick(found["schedule"], "stages", "bubble_ratio") == [(P, approx((P - 1) / (M + P - 1)))]


@pytest.mark.parametrize(("name", "chunks"), [("1f1b", 1), ("interleaved", 2)])
def test_an_absent_middle_stage_is_noticed(tmp_path, name, chunks):
    schedule = simulate(name, chunks=chunks)
    found = result("pipeline", write_ranks(tmp_path, [annotated(schedule[s]) for s in (0, 1, 3)]))
    assert pick(found["tables"]["pipeline"], "stage") == [0, 1, 3]
    assert pick(found["tables"]["schedule"], "stages") == [4]
    assert "only 3 of" in found["warnings"][0]["message"]


@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_clock_offsets_invent_no_stages(tmp_path, name):
    schedule = simulate(name, **CLOSED_FORMS[name][0])
    offsets = [40, -40, 90, 0, 400, 130, -300, 20]
    write_ranks(tmp_path, [annotated(schedule[i % 4], offset=us) for i, us in enumerate(offsets)])
    assert pick(rows("pipeline", tmp_path), "rank", "stage") == [(i, i % 4) for i in range(8)]


def test_the_depth_of_a_partial_capture(tmp_path):
    passes = simulate("interleaved", chunks=2)[1]
    for notation, stages in (("SCH", None), ("PP", 4)):
        trace = write(tmp_path / "t.json", annotated(passes, NOTATIONS[notation]))
        assert pick(tables("pipeline", trace)["schedule"], "stages") == [stages]


def test_logs_that_count_stages_from_1_or_no_microbatches(tmp_path):
    lines = [
        f"{r},{p.action},{p.start},{p.end - p.start},{r + 1},{p.stage // 4}\n"
        for r, passes in enumerate(simulate("interleaved", chunks=2))
        for p in passes
    ]
    (tmp_path / "log.csv").write_text("rank,op,start_us,duration_us,stage,chunk\n" + "".join(lines))
    found = tables("pipeline", tmp_path, "--strict")
    assert pick(found["schedule"], "name", "stages", "microbatches") == [("interleaved", 4, 8)]


def test_an_incomplete_replica_is_pointed_out(tmp_path):
    lines = [*log_rows(simulate("1f1b")), *log_rows(simulate("1f1b"), replica=1, first_rank=4)]
    (tmp_path / "log.csv").write_text(LOG_HEADER + "".join(lines))
    assert "some replicas lack a stage" in run("pipeline", tmp_path, "--ranks", "0-6").stderr


def test_a_blocking_send_at_the_end_of_a_pass_is_no_work(tmp_path):
    events = [annotation("Forward 0", 100, 100), op("aten::mm", 100, 20), op("c10d::send", 120, 80)]
    found = tables(
        "pipeline", write(tmp_path / "t.json", [*events, annotation("Backward 0", 200, 10)])
    )
    assert pick(found["gantt"], "start_ns", "end_ns") == [(0, 20000), (100000, 110000)]


def chain(schedule, ranks, **options):
    padded = [None, *ranks, None]
    return {
        ranks[s]: unannotated(passes, padded[s], padded[s + 2], **options)
        for s, passes in enumerate(schedule)
    }


@pytest.mark.parametrize("name", ["1f1b", "gpipe"])
def test_without_annotations_the_peers_tell(tmp_path, name):
    ranks = chain(simulate(name), [5, 2, 7, 0]) | chain(simulate(name), [1, 3, 4, 6])
    found = result("pipeline", write_ranks(tmp_path, [ranks[rank] for rank in range(8)]))
    table = found["tables"]["pipeline"]
    assert pick(table, "rank", "stage") == list(
        zip([1, 3, 4, 6, 5, 2, 7, 0], [0, 1, 2, 3] * 2, strict=True)
    )
    assert pick(table, "forward_ns", "backward_ns") == [(8 * 98000, 8 * 198000)] * 8
    assert pick(found["tables"]["schedule"], "name", "microbatches", "stage_source") == [
        (name, 8, "peers")
    ]
    assert any("estimated" in note for note in found["notes"])


def test_a_message_from_before_the_capture_cuts_no_pass(tmp_path):
    ranks = chain(simulate("gpipe"), [0, 1, 2, 3])
    args = {"Collective name": "recv", "Src Rank": 2}
    ranks[1].append(kernel(SEND_RECV, 1, 1, stream=20, args=args))
    found = tables("pipeline", write_ranks(tmp_path, ranks.values()))
    assert pick(found["pipeline"], "rank", "stage") == [(rank, rank) for rank in range(4)]
    assert pick(found["schedule"], "name", "microbatches") == [("gpipe", 8)]


def test_passes_that_cannot_be_told_apart_are_not_split(tmp_path):
    ranks = chain(simulate("1f1b", 3), [0, 1, 2], hints=False)
    table = rows("pipeline", write_ranks(tmp_path, ranks.values()))
    assert pick(table[1:], "forward_ns", "backward_ns") == [(784000, 1584000), (None, None)]
    assert table[2]["overlapped_ns"] == 8 * 298000


def test_a_ring_exchange_is_no_pipeline(tmp_path):
    def ring(rank):
        def call(name, peer, ts):
            return op(name, ts, 1, args={"Concrete Inputs": ["", "", str(peer % 3)]})

        return [
            op("aten::mm", 1, 5),
            call("c10d::send", rank + 1, 10),
            annotation("gloo:send", 10, 5),
            call("c10d::recv_", rank - 1, 20),
            annotation("gloo:recv", 20, 5),
        ]

    assert rows("pipeline", write_ranks(tmp_path, map(ring, range(3)))) == []


def test_waiting_inside_a_pass_on_the_host_is_no_work(tmp_path):
    events = [
        annotation("gloo:recv", 90, 70),
        annotation("PP:0F0", 100, 100),
        op("aten::mm", 160, 38),
        annotation("gloo:send", 201, 900),
        annotation("gloo:recv", 205, 150),
        annotation("PP:0F1", 210, 50),
        annotation("PP:0B0", 300, 100),
        annotation("SCH-W-0", 380, 20),
    ]
    table = rows("pipeline", write(tmp_path / "t.json", events))
    assert pick(table, "forward_ns", "backward_ns", "weight_ns", "bubble_ns") == [
        (90000, 25000, 20000, 105000)
    ]


def test_on_the_device_a_pass_is_its_kernels_without_receives_and_trailing_collectives(tmp_path):
    work = [
        (SEND_RECV, 100, 400),
        ("gemm", 500, 30),
        (ALL_REDUCE, 530, 10),
        ("gemm", 540, 30),
        (ALL_REDUCE, 560, 900),
    ]
    events = [annotation("Forward 0", 10, 20)]
    for i, (name, start, dur) in enumerate(work, 1):
        events += [launch(10 + i, i), kernel(name, start, dur, stream=i, correlation=i)]
    assert pick(rows("pipeline", write(tmp_path / "t.json", events)), "forward_ns", "step_ns") == [
        (70000, 70000)
    ]


def test_dualpipe_names(tmp_path):
    names = ["attn(F)", "dispatch(F)", "mlp(F)", "mlp(B)", "combine(B)", "mlp(W)"]
    events = [
        annotation("1F1B", 5, 700),
        *(annotation(n, 10 + 100 * i, 100) for i, n in enumerate(names)),
    ]
    found = tables("pipeline", write(tmp_path / "t.json", events))
    assert pick(found["pipeline"], "forward_ns", "backward_ns", "weight_ns") == [
        (200000, 100000, 100000)
    ]
    assert pick(found["schedule"], "name", "microbatches", "ideal_bubble_ratio") == [
        ("other", None, None)
    ]


def test_a_users_pattern_may_name_python_frames(tmp_path):
    def frames(passes):
        names = {"F": "engine.py(7): _exec_forward_pass", "B": "bwd <mb {}>"}
        return [
            event("python_function", names[p.action].format(p.microbatch), p.start, p.end - p.start)
            for p in passes
        ]

    write_ranks(tmp_path, map(frames, simulate("1f1b")))
    found = tables(
        "pipeline", tmp_path, "--pattern", "f=*_exec_forward_pass", "--pattern", "B=bwd <mb {mb}>"
    )
    assert pick(found["schedule"], "name", "microbatches", "bubble_ratio") == [
        ("1f1b", 8, approx(3 / 11))
    ]
    assert "no name matches" in run("pipeline", tmp_path, "--pattern", "F=_exec").stderr
    for wrong, message in [
        ("fwd", "takes ACTION=NAME"),
        ("G=x", "takes F, B, W"),
        ("F={n}", "other braces"),
    ]:
        assert message in run("pipeline", tmp_path, "--pattern", wrong, status=2).stderr


def test_iterations_without_step_marks(tmp_path):
    write_ranks(
        tmp_path / "unmarked", [annotated(p) + annotated(p, offset=5000) for p in simulate("1f1b")]
    )
    found = result("pipeline", tmp_path / "unmarked")
    assert pick(found["tables"]["schedule"], "name", "microbatches") == [("1f1b", 8)]
    assert "several iterations" in found["warnings"][0]["message"]

    write_ranks(tmp_path / "marked", [in_steps(p, 3, 5000) for p in simulate("1f1b")])
    found = tables("pipeline", tmp_path / "marked", "--strict")
    assert pick(found["schedule"], "step_ns", "bubble_ratio") == [(3300000, approx(3 / 11))]
    assert set(pick(tables("pipeline", tmp_path / "marked", "--steps", "2")["gantt"], "step")) == {
        2
    }


def test_no_pipeline(tmp_path):
    trace = write(tmp_path / "t.json", [op("aten::mm", 5, 5)])
    output = run("pipeline", trace).stdout
    assert "No pipeline found" in output and "SCH-F-" in output and "--pattern" in output
    assert (
        "no pipeline to draw"
        in run("pipeline", trace, "--plot", tmp_path / "p.png", status=1).stderr
    )
    assert not (tmp_path / "p.png").exists()


def test_the_text_chart(tmp_path):
    write_ranks(tmp_path, map(annotated, simulate("1f1b", 2, 3)))
    assert run("pipeline", tmp_path, env={"COLUMNS": "41"}).stdout.endswith(
        "The whole trace: 1.20 ms\n"
        "stage 0, rank 0  FFff....BBBBFFbbbb..BBBB\n"
        "stage 1, rank 1  ..FFBBBBffbbbbFFBBBB....\n"
        "F forward  B backward  . bubble  (odd microbatches in lower case)\n"
    )


def test_plots(tmp_path):
    folder = write_ranks(tmp_path / "traces", map(annotated, simulate("1f1b")))
    for name in ("p.png", "p.PDF", "p.svg"):
        run("pipeline", folder, "--plot", tmp_path / name, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "p.PDF").read_bytes().startswith(b"%PDF")
    # A blue bar for each forward pass, and one in the legend.
    fills = [node.get("fill") for node in ElementTree.parse(tmp_path / "p.svg").iter()]
    assert fills.count("#0072b2") == 4 * 8 + 1
    assert ".svg, .png or .pdf" in run("pipeline", folder, "--plot", "p.jpg", status=2).stderr


@pytest.mark.parametrize("stages, microbatches", [(4, 256), (64, 64), (256, 2)])
def test_a_plot_fits_a_screen(tmp_path, stages, microbatches):
    log = large_job.write(tmp_path / "log.csv", stages, 1, microbatches, 1, slow_rank=0)
    run("pipeline", log, "--plot", tmp_path / "p.png", env={"ASAN_OPTIONS": "detect_leaks=0"})
    width, height = struct.unpack(">II", (tmp_path / "p.png").read_bytes()[16:24])
    assert width <= 1920 and height <= 1200
