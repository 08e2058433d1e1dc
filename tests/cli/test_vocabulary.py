"""The file of --vocabulary."""

import re

import pytest
from commands import write_job
from harness import ROOT, pick, rows, run, tables
from model_traces import Trace
from traces import annotation, kernel, launch, op, step, write

WORDS = "# our names\ncommunication: halo exchange, swap faces\n\nStep : time loop\n"


@pytest.fixture
def trace(tmp_path):
    names = ["haloExchange<double>(int)", "swap_faces_3d", "unswap_faces", "exchange_halo"]
    events = [kernel(name, 10 + 20 * i, 2**i) for i, name in enumerate(names)]
    events += [annotation("TimeLoop", 1 + 50 * i, 49) for i in range(2)]
    return write(tmp_path / "t.json", events)


def saved(tmp_path, data, name="words.txt"):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return "--vocabulary", tmp_path / name


@pytest.mark.parametrize(
    "text",
    [
        WORDS,
        WORDS.rstrip(),
        "\ufeff" + WORDS,
        "\ufeff  " + WORDS.split("\n", 1)[1],
        WORDS.replace("\n", "\r\n"),
        WORDS.replace("\n", "\r"),
        WORDS.upper(),
        WORDS.replace(",", ";"),
        WORDS.replace(" ", "\t").replace(",", ",,"),
        WORDS.replace(" ", "\u00a0"),
        WORDS.replace("faces", "faces  # since May"),
    ],
)
def test_phrases_match_whole_words_however_the_file_was_saved(tmp_path, trace, text):
    table = rows("breakdown", trace, "--per-step", *saved(tmp_path, text))
    assert pick(table, "step", "comm_ns", "compute_ns") == [(0, 3000, 4000), (1, 0, 8000)]


@pytest.mark.parametrize(
    ("phrase", "comm_us"),
    [("^swap", 2), ("faces$", 4), ("exchange * halo", 8), ("halo", 9), ("hal", 0)],
)
def test_a_phrase_may_be_tied_to_an_end_or_skip_words(tmp_path, trace, phrase, comm_us):
    table = rows("breakdown", trace, *saved(tmp_path, f"communication: {phrase}"))
    assert pick(table, "comm_ns") == [1000 * comm_us]


def test_several_files_add_up(tmp_path, trace):
    files = *saved(tmp_path, "communication: ^swap"), *saved(tmp_path, "communication: ^halo", "b")
    assert pick(rows("breakdown", trace, *files), "comm_ns") == [3000]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("loader: fetch\nloder: fetch\n", "line 2: 'loder' is no role; the roles are collection,"),
        ("\nloader fetch\n", "line 2: write a role and its words"),
        ("loader:\n", "line 1: write a role and its words"),
        ("loader: fetch, *\n", "line 1: the phrase '*' has no word"),
        (b"loader: a\0b\n", "line 1: it is not UTF-8 text"),
        (b"loader: gr\xf6\xdfe\n", "line 1: it is not UTF-8 text"),
        (WORDS.encode("utf-16"), "the text is UTF-16"),
    ],
)
def test_a_bad_line_is_named(tmp_path, trace, data, cause):
    assert f"words.txt: {cause}" in run("tally", trace, *saved(tmp_path, data), status=1).stderr


@pytest.mark.parametrize("name", ["absent.txt", "."])
def test_an_unreadable_file_is_named(tmp_path, trace, name):
    message = run("tally", trace, "--vocabulary", tmp_path / name, status=1).stderr
    assert f"{tmp_path / name}: cannot" in message


def test_the_manual_lists_every_role(tmp_path, trace):
    message = run("tally", trace, *saved(tmp_path, "none: x"), status=1).stderr
    manual = (ROOT / "docs/vocabulary.md").read_text().split("## Roles")[1].split("## ")[0]
    listed = [re.findall("`(.*?)`", row) for row in re.findall(r"(?m)^\|([^|]*)", manual)]
    roles = " ".join(message.split()).split("the roles are ")[1].split(", ")
    assert sorted(role for row in listed for role in row) == sorted(roles)


@pytest.mark.parametrize("role", ["gemm", "moe", "norm", "optimizer", "copy"])
def test_a_kernel_s_class_comes_before_the_built_in_one(tmp_path, role):
    path = write(tmp_path / "t.json", [kernel("our_softmax", 10, 5)])
    found = tables("efficiency", path, *saved(tmp_path, f"{role}: our"))
    assert pick(found["classes"], "class") == [role]


@pytest.mark.parametrize("role", ["loader", "checkpoint", "collection", "compilation"])
def test_a_range_of_a_role_is_a_stall_as_the_built_in_ones_are(tmp_path, role):
    def stalls(name, *options):
        events = [step(0, 1000, 1000), annotation(name, 1100, 300), op("aten::mm", 1500, 400)]
        return tables("stragglers", write(tmp_path / "t.json", events), *options)["stalls"]

    known = {"loader": "load_batch", "collection": "gc"}.get(role, role)
    assert stalls("our_pause") == []
    assert pick(stalls(known), "max_ns") == [300_000]
    assert stalls("our_pause", *saved(tmp_path, f"{role}: our pause")) == stalls(known)


def test_a_call_that_waits_for_the_device(tmp_path):
    events = [launch(10, 1), kernel("k", 20, 500, correlation=1), launch(30, 2, "ourDrain")]
    events[-1]["dur"] = 495
    events += [launch(540, 3), kernel("k", 550, 500, correlation=3)]
    path = write(tmp_path / "t.json", events)
    assert tables("launches", path)["syncs"] == []
    found = tables("launches", path, *saved(tmp_path, "synchronisation: drain"))
    assert pick(found["syncs"], "calls", "total_ns") == [(1, 495_000)]


@pytest.mark.parametrize("kind", ["data", "tensor", "pipeline", "expert", "context"])
def test_a_group_s_kind(tmp_path, kind):
    job = write_job(tmp_path / "job", "crew")
    found = tables("stragglers", job, *saved(tmp_path, f"{kind} group: crew"))
    assert pick(found["groups"], "kind") == [kind]


def test_a_library_s_function_is_no_line_of_the_program(tmp_path):
    trace = Trace()
    with trace.step(0), trace.function("train.py(10): step"), trace.function("kit/ops.py(3): f"):
        trace.op("aten::mm", [8, 8], [8, 8])
    path = trace.write(tmp_path / "t.json")
    assert pick(rows("tally", path, "--by", "line"), "name") == ["kit/ops.py:3"]
    table = rows("tally", path, "--by", "line", *saved(tmp_path, "library: ^kit"))
    assert pick(table, "name") == ["train.py:10"]
