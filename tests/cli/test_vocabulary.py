"""The file of --vocabulary."""

import pytest
from harness import pick, rows, run
from traces import annotation, kernel, write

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
