"""rankscope report, as a file and in headless Chromium."""

import base64
from xml.etree import ElementTree

import large_job
import pytest
import traces
from harness import ROOT, pick, rows, run, tables
from sanitizers import large
from traces import kernel, launch, step

EXAMPLE = ROOT / "examples/ddp/traces"
HOSTILE = [
    "</script><img src=x>",
    "<!--<script>",
    '"><svg onload=alert(1)>&amp;\\',
    "__proto__",
    "line\u2028break",
]


def write_kernels(folder, names, ranks=2):
    for rank in range(ranks):
        events = [step(1, 0, 10_000)]
        for i, name in enumerate(names):
            events += [launch(i, i + 1), kernel(name, 100 * i + 50, i + 1, correlation=i + 1)]
        traces.write(
            folder / f"rank{rank}.json", events, rank=rank, world=ranks, host_name=names[0]
        )
    return folder


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    return large_job.write(tmp_path_factory.mktemp("log") / "log.csv", 4, 8, 8, 3, slow_rank=21)


def sections(page):
    return page.value("[...document.querySelectorAll('section')].map(s => s.id)")


def tip(page, section):
    return "".join(page.texts(f"#{section} .tip:not([hidden])"))


def ticks(page, section):
    return page.texts(f"#{section} text.below")


def test_the_same_input_gives_the_same_bytes(tmp_path, pipeline):
    for path in (EXAMPLE, pipeline):
        run("report", path, "-j", 1, "-o", tmp_path / "a.html")
        piped = run("report", path, "-j", 3, "-o", "-", env={"TZ": "Asia/Tokyo", "COLUMNS": "40"})
        assert (tmp_path / "a.html").read_text() == piped.stdout


def test_refusals_leave_no_file(tmp_path):
    job = write_kernels(tmp_path, ["k"])
    assert "-o report.html" in run("report", job, status=2).stderr
    assert "one of the inputs" in run("report", job, "-o", job / "rank0.json", status=2).stderr
    run("report", job / "absent", "-o", job / "r.html", status=1)
    assert len(list(job.iterdir())) == 2


def test_findings_come_first_and_only_sections_with_data_follow(view):
    page = view(EXAMPLE)
    found = sections(page)
    assert found[0] == "findings"
    assert {"breakdown", "steps", "stragglers", "matrix", "collectives", "tally", "info"} <= set(
        found
    )
    assert not {"pipeline", "counters", "launches", "hang"} & set(found)
    messages = pick(rows("summary", EXAMPLE), "message")
    shown = page.texts("#findings .message")
    assert [text.split() for text in shown] == [text.split() for text in messages]
    assert page.value("[...document.links].every(a => document.querySelector(a.hash))")


def test_hovering_gives_the_commands_numbers(view):
    page = view(EXAMPLE)
    page.hover(page.place("#breakdown svg", 0.5, 0.55))
    text = run("breakdown", EXAMPLE, "--ranks", 2).stdout.splitlines()[2].split()
    assert tip(page, "breakdown").startswith("Rank 2")
    assert f"idle{text[12]} {text[13]}" in tip(page, "breakdown")
    page.hover({"x": 1, "y": 200})
    assert tip(page, "breakdown") == ""


def test_a_finding_leads_to_its_evidence(view, pipeline):
    page = view(pipeline)
    page.click("#findings ol a")
    section = page.value("document.activeElement.closest('section').id")
    assert section == "stragglers"
    assert 0 <= page.value(f"document.getElementById('{section}').getBoundingClientRect().top") < 99
    assert tip(page, section).startswith("Rank 21")
    assert page.texts(f"#{section} tr.marked td")[0] == "21"


def test_zooming_by_mouse_and_by_keys(view, pipeline):
    page = view(pipeline)
    whole = ticks(page, "pipeline")
    page.drag(page.place("#pipeline svg", 0.5, 0.3), page.place("#pipeline svg", 0.6, 0.3))
    assert ticks(page, "pipeline")[0] != "0"
    page.click("#pipeline [aria-label='Show all']")
    assert ticks(page, "pipeline") == whole
    page.value("document.querySelector('#pipeline .stage').focus()")
    page.press("ArrowRight", "ArrowRight", "ArrowDown")
    assert tip(page, "pipeline").startswith("Forward on stage 1, rank 13microbatch1")
    page.press("+", "+", "+", "End")
    assert "Backward" in tip(page, "pipeline") and ticks(page, "pipeline")[0] != "0"
    page.press("0", "Escape")
    assert (ticks(page, "pipeline"), tip(page, "pipeline")) == (whole, "")


def test_every_chart_answers_the_keyboard(view, pipeline):
    page = view(pipeline)
    count = page.value("document.querySelectorAll('.stage').length")
    assert count >= 4
    for i in range(count):
        page.value(f"document.querySelectorAll('.stage')[{i}].focus()")
        page.press("End", "ArrowDown", "+", "Home", "-")
        assert page.value("document.activeElement.querySelector('.tip').innerText.length") > 5


def test_the_tally_sorts_searches_and_grows(view, tmp_path):
    page = view(write_kernels(tmp_path / "job", [f"kernel{i}" for i in range(30)]))
    names = "#tally td.name"
    assert page.texts(names) == [f"kernel{i}" for i in range(29, 19, -1)]
    page.click("#tally th.name button")
    assert page.texts(names) == [f"kernel{i}" for i in range(10)]
    page.press("Enter")
    assert page.texts(names)[0] == "kernel29"
    page.click("#tally .foot button")
    assert len(page.texts(names)) == 30
    page.click("#tally .chips button:nth-child(2)")
    assert page.texts(names) == ["cudaLaunchKernel"]
    page.click("#tally input")
    page.press(*"EL7")
    assert page.texts(names) == ["kernel7"]
    page.press("x")
    assert page.texts("#tally .foot span") == ["Nothing matches."]


def test_names_stay_text(view, tmp_path):
    job = write_kernels(tmp_path / "<img src=x></title></noscript>", [*HOSTILE, "\x1b[2J\udcff"])
    (job / "<img src=y>.json").write_text('{"traceEvents": [{"ph": "X", "name": ')
    page = view(job)
    assert sorted(page.texts("#tally td.name")) == sorted([*HOSTILE, "\\x1b[2J\ufffd"])
    assert "<img src=x></title>" in page.value("document.title")
    assert "<img src=y>" in page.texts(".warnings")[0]
    page.hover(page.place("#breakdown svg", 0.5, 0.3))
    assert HOSTILE[0] in tip(page, "breakdown")
    assert page.value("[document.images.length, document.scripts.length]") == [0, 2]


def test_long_names_are_shortened_but_found_whole(view, tmp_path):
    name = f"void at::native::scan<{'cutlass::Shape<128, 64>, ' * 8}int>(float*, needle_t)"
    page = view(write_kernels(tmp_path / "job", [name, *"abcdefghijk"]))
    page.click("#tally input")
    page.press(*"needle")
    [shown] = page.texts("#tally td.name")
    assert shown.startswith("scan<") and len(shown) <= 90


def test_themes_and_paper(view, tmp_path):
    page = view(EXAMPLE, scheme="dark")
    ink = "getComputedStyle(document.body).color"
    light_ink = page.value(ink)
    page.call("Emulation.setEmulatedMedia", media="print")
    dark_ink = page.value(ink)
    assert page.value("getComputedStyle(document.querySelector('nav')).display") == "none"
    assert base64.b64decode(page.call("Page.printToPDF")["data"]).startswith(b"%PDF")
    page.open(tmp_path / "report.html", "dark")
    page.click("#theme")
    assert page.value(ink) == dark_ink != light_ink


def test_a_phone_needs_no_sideways_scrolling(view, pipeline):
    page = view(pipeline)
    page.resize(380, 800)
    page.value("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert page.value("document.documentElement.scrollWidth") == 380


def test_counters_keep_every_digit(view, tmp_path):
    path = tmp_path / "counters.csv"
    path.write_text(
        "Dispatch_Id,Agent_Id,Kernel_Name,Grid_Size,Workgroup_Size,Counter_Name,Counter_Value\n"
        "1,1,k,64,64,SQ_INSTS_VALU,9007199254740993\n"
    )
    page = view(path)
    assert "9,007,199,254,740,993" in page.texts("#counters td")
    assert "breakdown" not in sections(page)


def test_the_heat_map_has_each_rank_at_its_stage_and_replica(view, pipeline):
    page = view(pipeline)
    assert page.value("document.querySelectorAll('#stragglers .flag').length") == 1
    page.hover(page.place("#stragglers .flag"))
    assert tip(page, "stragglers").startswith("Rank 21, a straggler")
    assert "stage2replica5" in tip(page, "stragglers")
    page.hover(page.place("#stragglers .empty", 0.99, 0.99))
    assert tip(page, "stragglers").startswith("Rank 31own time")


def test_collectives_show_their_bandwidth(view):
    page = view(EXAMPLE)
    [operation] = tables("collectives", EXAMPLE)["operations"]
    assert f"{operation['busbw_gbps'] * 1000:.0f} MB/s" in page.texts("#collectives text.inside")


def test_a_hang_leads_to_the_stuck_ranks(view):
    page = view(ROOT / "tests/record/version-1/hang")
    assert page.texts("#findings ol b")[0].startswith("Deadlock")
    page.click("#findings ol a")
    assert tip(page, "hang").startswith("Rank 0, a culprit") and "MPI_Recv" in tip(page, "hang")


def test_a_late_host_leads_to_the_launches(view, tmp_path):
    events = [step(1, 0, 10_000), traces.op("aten::slow", 100, 4000)]
    for i in (1, 2):
        events += [launch(4200 * i - 4190, i), kernel("k", 4200 * i - 4180, 50, correlation=i)]
    page = view(traces.write(tmp_path / "rank0.json", events))
    page.click("#findings ol a")
    assert page.value("document.activeElement.closest('section').id") == "launches"
    assert "aten::slow" in page.texts("#launches [data-table=holdups] td")


def test_a_recording(view):
    page = view(ROOT / "tests/record/version-1/wildcards")
    assert "MPI_Send" in page.texts("#tally td.name")
    assert "steps" not in sections(page)


@large
def test_4096_ranks_fit_and_the_slow_one_shows(view, tmp_path):
    page = view(large_job.write(tmp_path / "log.csv", 8, 512, 2, 2, slow_rank=2345))
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    assert page.value("document.querySelectorAll('*').length") < 10_000
    assert not any("the first" in label for label in page.texts("figcaption b"))
    width = page.value("document.querySelector('#breakdown svg').clientWidth")
    page.hover(page.place("#breakdown svg", (60 + (width - 76) * 2344 / 4096) / width))
    assert tip(page, "breakdown").startswith("Rank 2345")
    assert page.texts("#findings text.culprit")[0].startswith("rank 2345")
    page.click("#findings ol a[href='#stragglers']")
    assert tip(page, "stragglers").startswith("Rank 2345, a straggler")


def test_a_table_that_is_cut_says_so(view, tmp_path):
    page = view(write_kernels(tmp_path / "job", [f"{'k' * 900}{i}" for i in range(2000)], ranks=1))
    assert (tmp_path / "report.html").stat().st_size < 1_000_000
    assert "The report leaves out" in page.texts("#tally .foot span")[0]
    assert page.texts("#tally .chips button") == ["kernel", "api", "annotation"]


def test_the_page_opens_on_the_ledger(view):
    page = view(EXAMPLE)
    found = tables("summary", EXAMPLE)
    [job] = found["job"]
    assert page.texts(".tiles dd")[0] == f"{job['step_ns'] / 1e6:.1f} ms"
    legend = page.texts("#findings > .ledger .legend span")
    assert sorted(text.split()[-1] for text in legend) == sorted(
        f"{row['share']:.0%}" for row in found["ledger"]
    )
    assert legend[1].startswith("1. slow rank")
    assert page.value("document.querySelector('.ledger').getBoundingClientRect().bottom") < 500


def test_each_finding_has_a_timeline_of_its_ranks_and_moment(view):
    page = view(EXAMPLE)
    findings = rows("summary", EXAMPLE)
    first = "#findings li:first-child"
    assert len(page.texts("#findings li .chart")) == len(findings)
    assert page.texts(f"{first} figcaption b")[0].startswith(f"Step {findings[0]['shown_step']}")
    assert {text[:6] for text in page.texts(f"{first} text.beside") if text} == {"rank 2", "rank 0"}
    assert {text[:6] for text in page.texts(f"{first} text.culprit") if text} == {"rank 2"}
    page.hover(page.place(f"{first} svg", 0.5, 0.15))
    [loading] = rows(
        "sql",
        EXAMPLE,
        "-e",
        "SELECT name, dur_ns FROM events WHERE rank = 2 AND name LIKE 'enumerate%'"
        f" AND step = {findings[0]['shown_step']}",
    )
    shown = tip(page, "findings")
    assert shown.startswith(loading["name"]) and f"takes{loading['dur_ns'] / 1e6:.1f} ms" in shown
    whole = page.texts(f"{first} text.below")
    page.drag(page.place(f"{first} svg", 0.7, 0.3), page.place(f"{first} svg", 0.8, 0.3))
    assert page.texts(f"{first} text.below") != whole


def test_a_timeline_joins_what_is_too_short_to_see(view, tmp_path):
    events = [step(1, 0, 400_000), traces.op("aten::slow", 200_000, 199_000)]
    for i in range(20_000):
        events += [launch(10 * i, i + 1), kernel("k", 10 * i + 6, 2, correlation=i + 1)]
    events += [launch(399_500, 30_000), kernel("last", 399_600, 300, correlation=30_000)]
    page = view(traces.write(tmp_path / "rank0.json", events))
    assert (tmp_path / "report.html").stat().st_size < 500_000
    assert "aten::slow" in page.texts("#findings text.inside")
    page.value("document.querySelector('#findings li .stage').focus()")
    page.press("Home", *["ArrowDown"] * 9, "Home")
    assert tip(page, "findings").startswith("20,000 short events")
    assert "in events40.0 ms" in tip(page, "findings")


def test_levers_that_gain_next_to_nothing_are_left_out(view):
    page = view(EXAMPLE)
    levers = [row for row in rows("predict", EXAMPLE) if row["gain_ratio"] >= 0.01]
    assert sections(page)[1] == "predict" and not {"modules", "memory"} & set(sections(page))
    for label, change in zip(
        page.texts("#predict text.beside"), pick(levers, "change"), strict=True
    ):
        assert label == change or change.startswith(label.removesuffix("…"))
    assert f"{levers[0]['gain_ratio']:.1%}" in page.texts("#predict text.inside")


def test_efficiency_modules_and_memory(view, tmp_path):
    model = ROOT / "tests/cli/models/unfused.json.gz"
    page = view(model)
    modules = [row for row in rows("tally", model, "--by", "module") if row["name"]]
    assert page.texts("#modules text.beside")[0] == modules[0]["name"]
    for command, path in ("efficiency", model), ("memory", model.with_name("leak.json.gz")):
        run(command, path, "--plot", tmp_path / "plot.svg")
        drawn = [
            node.text for node in ElementTree.parse(tmp_path / "plot.svg").iterfind(".//{*}text")
        ]
        assert view(path).texts(f"#{command} .picture text") == drawn != []


def test_an_mpi_job_has_its_parallel_efficiency(view):
    path = ROOT / "examples/mpi/run2"
    [factors] = tables("efficiency", path)["pop"]
    assert f"{factors['load_balance']:.1%}" in view(path).texts("#efficiency > div > .table td")


def private_job(folder):
    folder.mkdir(parents=True)
    for rank in range(2):
        events = []
        for number in range(4):
            start, late = 10_000 * number, 6000 * rank
            events += [
                step(number, start, 9900),
                traces.op(f"read /data/secret/shard.bin from gpu-n{rank} (10.1.2.3)", start, 100),
                traces.op("/home/mallory/project/train.py(12): jit(f)/dot", start + 200, 500),
                traces.op("mallory's step", start + 800, 1000 + late),
                launch(start + 2000 + late, number + 1),
                kernel("k", start + 2100 + late, 500, correlation=number + 1),
            ]
        name = f"gpu-n{rank}.corp.example"
        traces.write(folder / f"{name}_77.json", events, rank=rank, world=2, host_name=name)
    (folder / "gpu-n9_cut.json").write_text('{"traceEvents": [{"ph": "X", "name": ')
    return folder


@pytest.mark.parametrize("name", ["r.html", "t.json", "t.pftrace"])
@pytest.mark.parametrize("is_relative", [False, True])
def test_anonymise_leaves_no_path_host_or_user(tmp_path, name, is_relative):
    job = private_job(tmp_path / "project x" / "run7")
    path = job.relative_to(tmp_path) if is_relative else job
    command = ["report" if name == "r.html" else "timeline", path, "-o", name]
    run(*command, cwd=tmp_path)
    assert all(word in (tmp_path / name).read_bytes() for word in (b"gpu-n", b"mallory", b"secret"))
    run(*command, "--anonymise", cwd=tmp_path)
    written = (tmp_path / name).read_bytes()
    private = ["gpu-n", "corp", "mallory", "secret", "10.1.2", "project", "run7", tmp_path.name]
    assert [word for word in private if word.encode() in written] == []
    for kept in "read .../shard.bin from host2 (address)", ".../train.py(12): jit(f)/dot", "user's":
        assert kept.encode() in written


def test_an_anonymous_report_has_the_same_findings(view):
    messages = pick(rows("summary", EXAMPLE), "message")
    page = view(EXAMPLE, "--anonymise")
    assert page.texts("h1") == ["traces"]
    assert page.texts("#findings .message") == [
        m.replace("host vm", "host host1") for m in messages
    ]
    assert page.texts("#findings .next code")[0].startswith("rankscope timeline traces --finding 1")


def test_a_recorded_mpi_job_has_a_critical_path(view):
    page = view(ROOT / "tests/record/version-1/wildcards")
    assert "host" in page.texts("#critical-path p")[0]


def test_other_times_say_what_they_cover(view, pipeline):
    page = view(pipeline)
    assert "on the average replica" in "".join(page.texts("#pipeline > p"))
    assert page.texts("#findings .cost")[0].endswith("a step")


def test_a_timeline_names_the_python_that_runs_between_operators(view, tmp_path):
    def frame(name, start, duration):
        return traces.op(name, start, duration) | {"cat": "python_function"}

    events = [step(1, 0, 50_000), traces.op("aten::mm", 10, 9_000)]
    events += [frame("train.py(1): main", 5, 49_990), frame("train.py(15): save", 10_000, 39_000)]
    path = traces.write(tmp_path / "rank0.json", events)
    shown = view(path).texts("#findings li text.inside")
    assert "train.py(15): save" in shown and "train.py(1): main" not in shown
    assert "capture stacks" not in rows("summary", path)[0]["advice"]


def test_a_log_has_no_efficiency_to_show(view, pipeline):
    assert "efficiency" not in sections(view(pipeline))


def test_a_timeline_begins_with_the_step_of_its_own_rank(view, tmp_path):
    for rank, start in enumerate([0, 4_000]):
        loading = traces.op("DataLoader", start + 5, 3_000 - start // 4)
        events = [step(1, start, 8_000 - start), loading | {"cat": "user_annotation"}]
        events.append(traces.op("aten::mm", 7_000 - 3_990 * (rank == 0), 990 + 3_990 * (rank == 0)))
        traces.write(tmp_path / f"rank{rank}.json", events)
    page = view(tmp_path)
    assert page.texts("#findings li:first-child text.inside").count("DataLoader") == 2
