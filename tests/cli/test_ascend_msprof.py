"""`compat msprof query`: msprof's formulas, file and status line."""

import json
from pathlib import Path

import pytest
from ascend_files import Capture, Task, database, step_trace_database
from harness import PROGRAM, run

KEYS = ["Rank ID", "Computation Time", "Communication Time", "Stage Time"]


@pytest.fixture
def cluster(tmp_path):
    iteration = [(1, 1, 5600, 700, 600)]
    return step_trace_database(
        tmp_path,
        {10: iteration, 2: iteration, 3: [(1, 1, 0, 900, 0)], 4: iteration, 5: iteration},
        {
            10: [(1, 1, 5100, 5150.25), (1, 1, 5600, 5610), (1, 1, 5620, 5690), (2, 1, 1, 99)],
            2: [(1, 1, 5000, 5400), (1, 1, 5100, 5550)],
            3: [(1, 1, 5100, 5300)],
            4: [(1, 2, 7000, 7100)],
        },
    )


def query(folder, *more, model=1, iteration=1, status=0):
    """The status line and standard error."""
    done = run(
        "compat",
        "msprof",
        "query",
        "-dir",
        folder,
        "--id",
        -1,
        "--model-id",
        model,
        "--iteration-id",
        iteration,
        *more,
        status=status,
    )
    line = json.loads(done.stdout)
    assert list(line) == ["status", "info", "data"] and line["status"] == status
    return line, done.stderr


def values(line):
    table = json.loads(Path(line["data"]).read_text())
    assert all(list(row) == KEYS for row in table)
    return [tuple(row.values()) for row in table]


def test_formulas_order_and_warnings(cluster):
    line, stderr = query(cluster, "--data-type=6")
    assert line["data"] == str(cluster.resolve() / "query/collective_communication_-1_1_1.json")
    assert values(line) == [(2, -250, 850, -150), (3, 700, 200, 700), (10, 539.75, 130.25, 569.75)]
    assert "rank 2: a time is negative" in stderr and "ranks 4-5: left out" in stderr
    assert query(cluster) == (line, stderr)


def test_a_listed_rank_without_tables_is_named(cluster):
    ranks = {"ClusterRank(device_id, rank_id, dir_name)": [(2, "N/A", "a"), (0, 7, "b")]}
    database(cluster / "sqlite/cluster_rank.db", ranks)
    stderr = query(cluster)[1]
    assert "rank 7 is listed" in stderr and "rank 2 is listed" not in stderr


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--id", "0"], "--id 0 is not supported"),
        (["--id", "x"], "--id"),
        (["--model-id", "-1"], "--model-id"),
        (["--model-id", "9"], "no data"),
        (["--iteration-id", "0"], "--iteration-id"),
        (["--iteration-id", "3"], "no data"),
        (["--data-type", "7"], "communication matrix"),
        (["--data-type", "1"], "step trace"),
        (["--data-type"], "needs a value"),
        (['--co"lour'], "unknown argument '--co\"lour"),
        (["-dir", "no/such/folder"], "No such file"),
    ],
)
def test_failures_give_status_1_and_the_cause(cluster, more, cause):
    line, _ = query(cluster, *more, status=1)
    assert cause in line["info"] and line["data"] == ""
    assert not (cluster / "query").exists()


def test_a_folder_that_cannot_be_written(cluster):
    (cluster / "query").write_text("in the way")
    line, _ = query(cluster, status=1)
    assert "query" in line["info"] and "Not a directory" in line["info"]


def test_missing_arguments_and_other_commands(cluster):
    for words, cause in [
        (["query", "-dir", cluster, "--id", "-1", "--model-id", "1"], "--iteration-id is missing"),
        (["import", "-dir", cluster], "needs no import"),
    ]:
        assert cause in json.loads(run("compat", "msprof", *words, status=1).stdout)["info"]


def test_a_link_named_msprof_runs_like_it(cluster, tmp_path_factory):
    link = tmp_path_factory.mktemp("bin") / "msprof"
    link.symlink_to(PROGRAM)
    words = ["query", f"--collection-dir={cluster}", "--id=-1", "--model-id=1", "--iteration-id=1"]
    assert json.loads(run(*words, program=link).stdout)["status"] == 0


@pytest.mark.parametrize(
    "views", [["trace_view.json"], ["export.db"], ["kernel_details.csv"], ["analysis.db"]]
)
def test_todays_output_sums_concurrent_calls(tmp_path, views):
    capture = Capture(rank=1)
    capture.tasks.append(Task("hcom_allGather_", 40_000, 5000, group="other"))
    capture.write(tmp_path, *views)
    assert values(query(tmp_path, model=0)[0]) == [pytest.approx((1, 17.002, 30, 17.002))]


def test_a_summary_alone_says_that_it_has_no_sum(tmp_path):
    Capture().write(tmp_path, "step_trace_time.csv")
    line, stderr = query(tmp_path)
    assert values(line) == [pytest.approx((0, 22.002, 25, 22.002))]
    assert "union of the calls" in stderr


def test_a_capture_without_steps_is_iteration_1(tmp_path):
    events = [event for event in Capture().events() if "Step" not in event.get("name", "")]
    (tmp_path / "msprof_20250101.json").write_text(json.dumps(events))
    assert values(query(tmp_path)[0]) == [pytest.approx((0, 22.002, 25, 22.002))]
    assert "no data" in query(tmp_path, iteration=2, status=1)[0]["info"]


def test_a_cut_database_is_the_cause(cluster):
    database(cluster / "sqlite/cluster_rank.db", {"ClusterRank(device_id, rank_id, dir_name)": []})
    path = cluster / "sqlite/cluster_step_trace.db"
    path.write_bytes(path.read_bytes()[:3000])
    assert "cluster_step_trace.db: the database is damaged" in query(cluster, status=1)[0]["info"]
