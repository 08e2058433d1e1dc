"""rankscope sql."""

import csv
import io
import random
import re
import sqlite3

import pytest
import traces
from commands import SEEDS
from harness import ROOT, pick, result, rows, run, tables
from simulator import simulate
from traces import annotation, copy, kernel, launch, op, step

EXAMPLE = ROOT / "examples/ddp/traces"


@pytest.fixture
def job(tmp_path):
    for rank in range(3):
        events = [
            step(1, 0, 100),
            annotation("forward", 1, 20),
            op("aten::mm", 2, 10, args=traces.shapes([8, 16])),
            launch(3, 1),
            launch(30, 2, "cudaMemcpyAsync"),
            kernel("gemm", 120, 10 + rank, correlation=1),
            copy("Memcpy HtoD", 140, 4, 8000, correlation=2),
            traces.event("python_function", "train.py(3): main", 0, 90),
        ]
        traces.write(tmp_path / f"job/rank{rank}.json", events, rank=rank, world=3)
    return tmp_path / "job"


def ask(path, query, *options):
    return [tuple(row.values()) for row in rows("sql", path, "-e", query, *options)]


def test_an_event_has_every_column(job):
    [row] = rows("sql", job, "-e", "SELECT * FROM events WHERE name = 'gemm' AND rank = 2")
    assert pick([row], "device", "track_id", "domain", "is_comm") == [(0, 7, "kernel", 0)]
    assert pick([row], "start_ns", "dur_ns", "end_ns", "step") == [(120_000, 12_000, 132_000, 1)]
    assert ask(job, f"SELECT rank, name FROM events WHERE id = {row['launch_id']}") == [
        (2, "cudaLaunchKernel")
    ]
    assert ask(job, "SELECT DISTINCT shapes, types FROM events WHERE domain = 'op'") == [
        ("[[8,16]]", '["float"]')
    ]


def test_a_later_statement_may_need_more_columns(job):
    found = tables(
        "sql", job, "-e", "SELECT count(*) n FROM events; SELECT sum(bytes) n FROM events"
    )
    assert found == {"sql": [{"n": 21}], "sql_2": [{"n": 24000}]}


def test_python_frames_come_on_request(job):
    query = "SELECT count(*) FROM events WHERE domain = 'python'"
    assert (ask(job, query), ask(job, query, "--python")) == ([(0,)], [(3,)])


def test_every_table_equals_its_commands(tmp_path):
    """Also for analyses that are added later: --help lists them."""
    run("sql", EXAMPLE, "--export", tmp_path / "all.sqlite")
    database = sqlite3.connect(tmp_path / "all.sqlite")
    names = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    commands = re.findall(r"^  ([a-z-]+)  ", run("--help").stdout.split("Formats")[0], re.M)
    analyses = [name for name in commands if name.replace("-", "_") in names]
    assert {"summary", "tally", "breakdown", "matrix", "pipeline", "info"} <= set(analyses)
    for analysis in analyses:
        for i, (table, expected) in enumerate(tables(analysis, EXAMPLE).items()):
            name = (f"{analysis}_{table}" if i else analysis).replace("-", "_")
            stored = database.execute(f"SELECT * FROM {name}").fetchall()
            assert stored == [tuple(row.values()) for row in expected], name
    assert set(pick(tables("sql", EXAMPLE, "--schema")["schema"], "table")) == names - {
        "events_by_id"
    }


def test_narrowed_scans_give_what_sqlite_alone_gives(tmp_path):
    run("sql", EXAMPLE, "--export", tmp_path / "all.sqlite")
    database = sqlite3.connect(tmp_path / "all.sqlite")
    events = database.execute("SELECT id, rank, start_ns, end_ns, name FROM events").fetchall()
    chance = random.Random(1)
    queries = []
    for _ in range(200):
        number, rank, start, end, name = chance.choice(events)
        conditions = [
            *(f"id = {value}" for value in (number, -1, 10**12, f"{number}.0", "NULL")),
            *(f"rank = {value}" for value in (rank, rank, f"'{rank}'", 9)),
            *(f"start_ns {relation} {start}" for relation in ("<", "<=", ">", ">=", "=")),
            f"start_ns > {start}.5",
            f"end_ns <= {end}",
            f"name = '{name}'",
            f"name = '{name.upper()}' COLLATE NOCASE",
            "name IN ('aten::mm', 'aten::t', '')",
            "domain = 'op'",
            "(domain = 'annotation' OR rank = 1)",
        ]
        where = " AND ".join(chance.sample(conditions, chance.randint(1, 3)))
        queries.append(f"SELECT count(*), sum(id) FROM events WHERE {where}")
    answers = tables("sql", EXAMPLE, "-e", ";".join(queries)).values()
    for query, [answer] in zip(queries, answers, strict=True):
        assert tuple(answer.values()) == database.execute(query).fetchone(), query


def test_only_the_named_analyses_run(job):
    assert not any(
        "pipeline" in n for n in result("sql", job, "-e", "SELECT * FROM tally")["notes"]
    )
    made = "SELECT 'from pipeline' FROM tally /* join matrix */; SELECT name FROM sqlite_master"
    assert {
        name.split("_")[0] for name in pick(tables("sql", job, "-e", made)["sql_2"], "name")
    } == {"tally"}


def test_tables_join_and_take_options(job):
    query = "SELECT b.step, sum(r.events) FROM breakdown b, info_ranks r WHERE b.rank = r.rank"
    assert ask(job, query, "--set", "per-step")[0][0] == 1
    assert ask(job, "SELECT count(*) FROM devices") == [(3,)]


def test_the_queries_of_the_manual(job):
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/sql.md").read_text(), re.S)
    spread, gaps, annotated, copies, hosts = (ask(job, query) for query in queries)
    assert spread == [("gemm", 2000, 12000)]
    assert gaps[0] == (0, 1, "Memcpy HtoD", 10000)
    assert set(annotated) == {("ProfilerStep#1", 33000), ("forward", 33000)}
    assert copies == [("Memcpy HtoD", 3, 24000, 2)]
    assert hosts == [(None, 3, 37.5)]


def test_an_answer_may_have_hundreds_of_columns(job):
    query = "SELECT " + ", ".join(f"{i} AS c{i}" for i in range(300))
    assert rows("sql", job, "-e", query) == [{f"c{i}": i for i in range(300)}]
    for form in "text", "csv":
        assert "c299" in run("sql", job, "-e", query, "--format", form).stdout


def test_no_query_of_the_manual_scans_inside_a_loop(job):
    manual = (ROOT / "docs/sql.md").read_text()
    for query in re.findall(r"```sql\n(.*?)```", manual, re.S):
        plan = rows("sql", job, "-e", f"EXPLAIN QUERY PLAN {query}")
        scans = [re.search(r"VIRTUAL TABLE INDEX (\d+)", step["detail"]) for step in plan]
        limits = [int(scan[1]) for scan in scans if scan]
        by_id, by_launch, by_rank_and_window = 0b1, 0b10, 0b11100
        assert not any("AUTOMATIC" in step["detail"] for step in plan)
        for inner in limits[1:]:
            assert inner & (by_id | by_launch) or inner & by_rank_and_window == by_rank_and_window


def test_a_launch_is_looked_up_as_it_is_scanned_for(job):
    for call in [-1, 0, 10**12, *(id for (id,) in ask(job, "SELECT id FROM events"))][:24]:
        looked_up = ask(job, f"SELECT id FROM events WHERE launch_id = {call}")
        assert looked_up == ask(job, f"SELECT id FROM events WHERE launch_id + 0 = {call}")


def test_values_and_headings_stay_what_they_are(job):
    query = """SELECT 9223372036854775807 AS "a""b", -9223372036854775807 - 1 AS low, 0.1 + 0.2,
               x'00ff' AS x, 1e999 AS x, round(1.25, 1) AS "=1,\x1b" """
    assert rows("sql", job, "-e", query) == [
        {'a"b': 2**63 - 1, "low": -(2**63), "0.1 + 0.2": 0.1 + 0.2, "x": "00FF", "x_2": None}
        | {"=1,\x1b": 1.3}
    ]
    header, _ = csv.reader(io.StringIO(run("sql", job, "-e", query, "--format", "csv").stdout))
    assert (header[0], header[-1]) == ('a"b', "'=1,\\x1b")
    assert "\x1b" not in run("sql", job, "-e", query).stdout
    assert ask(job, "VALUES (1, 1), (2.5, 'x'), (NULL, NULL)") == [
        (1, "1"),
        (2.5, "x"),
        (None, None),
    ]


def test_text_has_units_and_shows_an_empty_answer(job):
    shown = run("sql", job, "-e", "SELECT dur_ns, bytes FROM events WHERE domain = 'copy'").stdout
    assert "4.00 us  8.00 kB" in shown
    assert run("sql", job, "-e", "SELECT rank FROM events WHERE 0").stdout == "rank\n"


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ([], 2, "give -e QUERY"),
        (["-e", "SELEC 1"], 2, "syntax error"),
        (["-e", "SELECT 'open"], 2, "unrecognized token"),
        (["-e", "SELECT dur FROM events"], 2, "no such column: dur"),
        (["-e", "SELECT * FROM evnts"], 2, "did you mean events?"),
        (["-e", "SELECT * FROM pipeline_gant"], 2, "did you mean pipeline_gantt?"),
        (["-e", "SELECT * FROM nothing_like_it"], 2, "--schema lists the tables"),
        (["-e", "SELECT * FROM main.devices"], 2, "no such table"),
        (["-e", "DELETE FROM events"], 2, "may not be modified"),
        (["-e", " ; -- nothing"], 2, "no statement gives rows"),
        (["-e", "SELECT sum(9223372036854775807) FROM events"], 1, "integer overflow"),
        (["-e", "SELECT 1", "--set", "per-stop"], 2, "no analysis has an option 'per-stop'"),
        (["-e", "SELECT 1", "--set", "kind"], 2, "needs a value"),
        (["--export", "."], 2, "regular file"),
        (["--export", "absent/a.sqlite"], 1, "absent/a.sqlite: cannot write"),
        (["--export", "rank0.json"], 2, "one of the inputs"),
    ],
)
def test_refusals(job, options, status, message):
    done = run("sql", job, *options, status=status, cwd=job)
    assert message in done.stderr
    assert done.stdout == ""
    assert len(list(job.iterdir())) == 3


def test_export_replaces_a_file_and_keeps_the_users_tables(job):
    target = job / "file:it's.sqlite"
    for _ in range(2):
        run("sql", ".", "-e", "CREATE TABLE mine AS SELECT 7", "--export", target.name, cwd=job)
    assert sqlite3.connect(target).execute("SELECT * FROM mine").fetchall() == [(7,)]


def test_a_pipe_can_be_read_for_events_and_tables(job):
    query = "SELECT count(*) FROM events JOIN tally USING (name)"
    assert rows("sql", "-", "-e", query, stdin=(job / "rank0.json").read_bytes()) == [
        {"count(*)": 7}
    ]


def test_ranks_that_are_known_only_after_a_read_come_once(tmp_path):
    for name, rank, start in (("a", 5, 0), ("b", 2, 0), ("c", 5, 1000)):
        padding = [op("x" * 70_000, start, 1)]
        late = {"distributedInfo": {"rank": rank}}
        traces.write(tmp_path / f"{name}.json", [*padding, kernel("k", start, 5)], late=late)
    query = "SELECT rank, count(*) FROM events WHERE name = 'k' GROUP BY rank"
    assert ask(tmp_path, query) == [(2, 1), (5, 2)]


def test_events_are_on_one_clock_and_keep_their_durations(tmp_path):
    job = simulate(tmp_path / "job", offset_us=50_000, drift=1e-4)
    spread = """SELECT max(t) - min(t) FROM
        (SELECT max(end_ns) AS t FROM events WHERE is_comm AND domain = 'kernel' GROUP BY rank)"""
    assert ask(job, spread, "--no-align")[0][0] > 10_000_000
    assert ask(job, spread)[0][0] < 10_000
    assert "--no-align leaves them" in run("sql", job, "-e", spread).stdout

    total = "SELECT sum(dur_ns) FROM events WHERE domain = 'kernel' AND start_ns IS NOT NULL"
    assert ask(job, total) == ask(job, "SELECT sum(total_ns) FROM tally WHERE domain = 'kernel'")

    # A lookup by time finds what a scan does, also after a statement that needed no times.
    [(middle,)] = ask(job, "SELECT (min(start_ns) + max(start_ns)) / 2 FROM events")
    counts = tables(
        "sql",
        job,
        "-e",
        f"""SELECT count(*) FROM events;
        SELECT count(*) AS n FROM events WHERE start_ns < {middle};
        SELECT count(step) + sum(step IS NULL) AS n FROM events WHERE +start_ns < {middle}""",
    )
    assert counts["sql_2"] == counts["sql_3"]

    run("sql", job, "--export", tmp_path / "job.sqlite")
    assert sqlite3.connect(tmp_path / "job.sqlite").execute(spread).fetchall() == ask(job, spread)


def test_ranks_that_nothing_ties_keep_their_clocks_and_say_so(job):
    assert (
        "keep their own times" in run("sql", job, "-e", "SELECT min(start_ns) FROM events").stdout
    )


def test_the_summarys_copy_does_not_make_a_short_name_ambiguous():
    assert ask(EXAMPLE, "SELECT * FROM whatif") == ask(EXAMPLE, "SELECT * FROM stragglers_whatif")


@pytest.mark.parametrize("table", ["tally_memory", "critical_path_chain"])
def test_a_table_that_needs_an_option_names_it(job, table):
    query, option = f"SELECT count(*) FROM {table}", table.split("_")[-1]
    assert f"try --set {option}" in run("sql", job, "-e", query, status=2).stderr
    assert len(ask(job, query, "--set", option)) == 1


def test_a_value_goes_to_the_analyses_that_take_it(tmp_path):
    path = SEEDS / "chrome/model.json"
    run("sql", path, "--set", "by=module", "--export", tmp_path / "job.sqlite")
    database = sqlite3.connect(tmp_path / "job.sqlite")
    modules = pick(rows("tally", path, "--by", "module"), "name", "total_ns")
    assert modules and database.execute("SELECT name, total_ns FROM tally").fetchall() == modules
    assert database.execute("SELECT count(*) FROM matrix_view").fetchall() == [(1,)]
    query = "SELECT * FROM holders"
    assert "not 'colour'" in run("sql", path, "--set", "by=colour", "-e", query, status=2).stderr
