"""rankscope.open and its answers, against the command line."""

import doctest
import inspect
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time

import commands
import duckdb
import harness
import polars
import pyarrow
import pyarrow.parquet
import pytest
import rankscope
import rocm_files
import traces
from harness import ROOT

EXAMPLE = ROOT / "examples/ddp/traces"
pytestmark = pytest.mark.filterwarnings("ignore::rankscope.TraceWarning")
NOT_ANALYSES = {"close", "events", "sql", "report", "timeline"}
ANALYSES = [name for name in vars(rankscope.Job) if name[0] != "_" and name not in NOT_ANALYSES]
INPUTS = [
    EXAMPLE,
    commands.LOG,
    commands.SEEDS / "chrome/model.json",
    commands.SEEDS / "counters/wide.csv",
    ROOT / "tests/cli/models/leak.json.gz",
    ROOT / "tests/cli/models/unfused.json.gz",
    ROOT / "tests/record/version-1/wildcards",
    ROOT / "tests/record/version-1/nccl",
    ROOT / "examples/mpi/run2",
]


def rows_of(result):
    return {name: list(table) for name, table in result.items()}


def assert_answers_as_the_command(path):
    job = rankscope.open(path)
    for name in ANALYSES:
        printed = harness.result(name.replace("_", "-"), path)
        answer = getattr(job, name)()
        assert (rows_of(answer), answer.notes) == (printed["tables"], printed["notes"]), name
        assert len(answer.warnings) == len(printed["warnings"]), name


@pytest.mark.parametrize("path", INPUTS, ids=lambda path: path.name)
def test_a_kept_job_answers_as_the_command_does(path):
    assert_answers_as_the_command(path)


def test_so_it_does_where_readers_skip_what_is_not_needed(tmp_path):
    rocm_files.write_rocpd(tmp_path / "1_results.db")
    assert_answers_as_the_command(tmp_path / "1_results.db")
    for seed in "ascend/export.db", "ascend/trace.json":
        assert_answers_as_the_command(commands.SEEDS / seed)
    assert_answers_as_the_command(max((commands.SEEDS / "snapshot").iterdir(), key=os.path.getsize))


def test_a_job_outlives_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(EXAMPLE.parent)
    job = rankscope.open("traces")
    monkeypatch.chdir(tmp_path)
    assert [row["rank"] for row in job.breakdown()["breakdown"][1:3]] == [1, 2]


def test_a_loops_turns_are_steps_only_for_the_questions_that_want_them():
    path = ROOT / "tests/truth/jobs/mpi-reduce-more-work/traces"
    job = rankscope.open(path)
    assert rows_of(job.breakdown(per_step=True)) == harness.tables("breakdown", path, "--per-step")
    assert rows_of(job.summary()) == harness.tables("summary", path)


def test_every_command_and_option_has_its_method_and_keyword():
    listing = harness.run("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    for_the_shell = {"format", "output", "top", "table", "strict", "help", "mpi", "check", "wait"}
    known = for_the_shell | {"viewer_limit", *inspect.signature(rankscope.open).parameters}
    elsewhere = {"compat", "record", "watch", "diff", "scaling", "sql"}
    for command in set(re.findall(r"(?m)^  (\S+)", listing)) - elsewhere:
        options = re.findall(r"(?m)^ +(?:-\w, )?--([\w-]+)", harness.run(command, "--help").stdout)
        method = getattr(rankscope.Job, command.replace("-", "_"))
        keywords = {name.rstrip("_") for name in inspect.signature(method).parameters}
        assert {option.replace("-", "_") for option in options} - known <= keywords, command


def test_keywords_become_options():
    job = rankscope.open(str(EXAMPLE), ranks=range(0, 4, 2), steps=[4, 5])
    chosen = [EXAMPLE, "--ranks", "0,2", "--steps", "4,5"]
    assert rows_of(job.tally(per_rank=True, name=["mm", "add"], domain=["op"])) == harness.tables(
        "tally", *chosen, "--per-rank", "--name", "mm", "--name", "add", "--domain", "op"
    )
    assert rows_of(job.predict(faster={"network": 2.5}, layout={"dp": 4})) == harness.tables(
        "predict", *chosen, "--faster", "network=2.5", "--layout", "dp=4"
    )


def test_a_second_question_reads_no_file(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "job")
    kept, unkept = rankscope.open(tmp_path / "job"), rankscope.open(tmp_path / "job", keep_mb=0)
    kept.info()
    shutil.rmtree(tmp_path / "job")
    assert kept.summary()["summary"]["rank"][0] == 2
    assert kept.sql("SELECT count(*) AS n FROM events")[0]["n"] == len(kept.events()) > 2000
    kept.report(tmp_path / "r.html")
    with pytest.raises(rankscope.Error):
        unkept.summary()


def test_tables_go_to_arrow_pandas_polars_duckdb_and_parquet(tmp_path):
    with rankscope.open(EXAMPLE) as job:
        tables = [*job.summary().values(), *job.pipeline().values(), job.events()]
    for table in tables:
        arrow = pyarrow.table(table)
        arrow.validate(full=True)
        assert arrow.to_pylist() == list(table) == table.to_polars().to_dicts()
        assert list(table.to_pandas().columns) == table.columns
        assert duckdb.sql("SELECT count(*) FROM arrow").fetchall() == [(len(table),)]
    events = tables[-1]
    total = duckdb.sql("SELECT sum(dur_ns) FROM events WHERE name = 'aten::mm'").fetchall()[0][0]
    assert total == sum(row["dur_ns"] for row in events if row["name"] == "aten::mm") > 0
    pyarrow.parquet.write_table(events.to_arrow(), tmp_path / "e.parquet")
    assert polars.read_parquet(tmp_path / "e.parquet").to_dicts() == list(events)
    assert events.to_pandas()["start_ns"].tolist() == events["start_ns"]


def test_arrow_arrays_outlive_the_job_and_the_table():
    names = pyarrow.table(rankscope.open(EXAMPLE).events())["name"]
    rankscope.open(commands.LOG).events()
    assert "aten::mm" in names.to_pylist()


def test_no_other_package_is_needed():
    script = (
        "import sys; sys.modules.update(pyarrow=None, polars=None); import rankscope;"
        f"table = rankscope.open({str(EXAMPLE)!r}).breakdown()['breakdown'];"
        "assert 'pandas' not in sys.modules; print(table['rank'], table.to_pandas().idle_ns.dtype)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]) == b"[0, 1, 2, 3] Int64\n"


def test_events_have_their_parents_launches_and_arguments(tmp_path):
    for rank in range(2):
        events = [
            traces.op("inner", 20, 30, args=traces.shapes([2, 3])),
            traces.step(7, 0, 1000),
            traces.launch(25, 1),
            traces.op("outer", 20, 80),
            traces.op("after\udcff", 100, 10),
            traces.kernel("k", 200, 50, correlation=1),
        ]
        traces.write(tmp_path / f"{rank}.json", events, rank=rank, world=2)
    found = list(rankscope.open(tmp_path).events())
    assert [row["id"] for row in found] == list(range(12))
    by_name = {row["name"]: row for row in found if row["rank"] == 1}

    def name_of(name, link):
        other = by_name[name][link]
        return None if other is None else (found[other]["rank"], found[other]["name"])

    assert name_of("cudaLaunchKernel", "parent_id") == (1, "inner")
    assert name_of("inner", "parent_id") == (1, "outer")
    assert name_of("outer", "parent_id") == (1, "ProfilerStep#7")
    assert name_of("after\ufffd", "parent_id") == (1, "ProfilerStep#7")
    assert name_of("ProfilerStep#7", "parent_id") is name_of("k", "parent_id") is None
    assert name_of("k", "launch_id") == (1, "cudaLaunchKernel")
    assert (by_name["inner"]["shapes"], by_name["inner"]["types"]) == ("[[2,3]]", '["float"]')
    assert (by_name["k"]["step"], by_name["k"]["dur_ns"]) == (7, 50_000)


@pytest.mark.parametrize("path", [EXAMPLE, commands.SEEDS / "oplog/skewed-clock.csv"])
def test_events_agree_with_sql(path):
    job = rankscope.open(path)
    columns = "rank, device, track, domain, name, start_ns, dur_ns, step, bytes, shapes"
    asked = job.sql(f"SELECT {columns} FROM events ORDER BY id")
    assert [{name: row[name] for name in asked.columns} for row in job.events()] == list(asked)
    assert "all_reduce" in job.events()["op"]


def test_diff_report_timeline_and_plots(tmp_path):
    compared = rankscope.diff(rankscope.open(EXAMPLE, ranks=0), rankscope.open(EXAMPLE, ranks=2))
    assert rows_of(compared) == harness.tables("diff", EXAMPLE, "--ranks", "0,2")
    assert rankscope.diff(EXAMPLE, EXAMPLE)["diff"][0]["change_ratio"] == 0
    job = rankscope.open(EXAMPLE)
    job.report(tmp_path / "a.html", anonymise=True)
    job.timeline(tmp_path / "a.json", finding=1)
    job.stragglers(plot=tmp_path / "a.svg")
    harness.run("report", EXAMPLE, "--anonymise", "-o", tmp_path / "b.html")
    harness.run("timeline", EXAMPLE, "--finding", 1, "-o", tmp_path / "b.json")
    harness.run("stragglers", EXAMPLE, "--plot", tmp_path / "b.svg")
    for kind in "html", "json", "svg":
        assert (tmp_path / f"a.{kind}").read_bytes() == (tmp_path / f"b.{kind}").read_bytes()


def test_scaling():
    runs = [ROOT / "examples/mpi/run1", ROOT / "examples/mpi/run2"]
    assert rows_of(rankscope.scaling(runs, weak=True)) == harness.tables("scaling", *runs, "--weak")


def test_results_show_themselves(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    assert f"{rankscope.open(EXAMPLE).summary()}\n" == harness.run(EXAMPLE).stdout
    path = traces.write(tmp_path / "t.json", [traces.kernel("<script>", 1, 1)])
    tally = rankscope.open(path).tally()
    for shown in tally._repr_html_(), tally["tally"]._repr_html_():
        assert "&lt;script&gt;" in shown and "<script>" not in shown


def test_errors_are_exceptions_and_warnings_come_once(tmp_path):
    with pytest.raises(OSError, match="absent: cannot open"):
        rankscope.open(tmp_path / "absent")
    with pytest.raises(ValueError, match="--ranks"):
        rankscope.open(EXAMPLE, ranks="x")
    job = rankscope.open(EXAMPLE / "rank0.pt.trace.json.gz")
    with pytest.raises(rankscope.BadUsage, match="no such column"):
        job.sql("SELECT absent FROM events")
    with pytest.raises(rankscope.BadUsage, match="one of the inputs"):
        job.report(EXAMPLE / "rank0.pt.trace.json.gz")
    with pytest.warns(rankscope.TraceWarning, match="missing") as told:
        job.breakdown()
        assert job.breakdown().warnings
    assert [warning.filename for warning in told] == [__file__]
    with pytest.raises(KeyError, match="there are breakdown"):
        job.breakdown()["other"]
    job.close()
    with pytest.raises(rankscope.BadUsage, match="closed"):
        job.info()


def test_ctrl_c_stops_a_call_that_shows_progress_and_frees_the_gil(capsys):
    job = rankscope.open(EXAMPLE, progress=True)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    threading.Timer(1.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        job.sql(endless)
    assert "\rrankscope:" in capsys.readouterr().err
    assert job.summary()["summary"][0]["rank"] == 2


def test_an_interrupted_read_is_not_kept(tmp_path):
    with (tmp_path / "log.csv").open("w") as log:
        log.write("rank,step,op,start_us,duration_us\n")
        log.writelines(f"0,{i // 1000},compute,{10 * i},5\n" for i in range(1_500_000))
    job = rankscope.open(tmp_path)

    def interrupt_while_reading():
        while rankscope._native.progress(job._handle.job)[0] == 0:
            time.sleep(0.001)
        rankscope._native.interrupt(job._handle.job)

    threading.Thread(target=interrupt_while_reading).start()
    with pytest.raises(rankscope.Error, match="interrupted"):
        job.info()
    answer = job.info()
    assert (answer["ranks"]["events"], answer.warnings) == ([1_500_000], [])


def test_the_command_hands_on_its_signals_and_environment(tmp_path):
    shown = "grep SigIgn /proc/self/status; echo ${LC_CTYPE-unset}"
    environment = {"PYTHONPATH": os.environ["PYTHONPATH"], "PATH": os.environ["PATH"]}
    direct, through_python = (
        subprocess.check_output(
            [*program, "record", "--", "sh", "-c", shown], env=environment, cwd=tmp_path
        )
        for program in ([harness.PROGRAM], [sys.executable, "-m", "rankscope"])
    )
    assert through_python == direct and b"unset" in direct


def test_the_session_in_the_manual(monkeypatch):
    monkeypatch.chdir(ROOT)
    session = re.search(r"(?s)```pycon\n(.*?)```", (ROOT / "docs/python.md").read_text())[1]
    parsed = doctest.DocTestParser().get_doctest(session, {}, "python.md", None, 0)
    assert doctest.DocTestRunner().run(parsed) == (0, session.count(">>>"))
