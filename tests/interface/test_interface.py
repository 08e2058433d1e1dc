"""What users' programs and scripts rely on may grow, but nothing of it may go or change its name.

pinned.txt has a line for each owner, with its names after the colon. RANKSCOPE_PIN=1 adds what is
new to it. A name may go only once CHANGELOG.md gives its upgrade step."""

import os
import re
import subprocess
import textwrap
from pathlib import Path

import commands
import pytest
from harness import BUILD, ROOT, result, run

PINNED = Path(__file__).with_name("pinned.txt")
SEEDS = commands.SEEDS


def declarations():
    """The header's functions with their types, its constants with their values, and its fields."""
    header = re.sub(r"/\*.*?\*/", "", (ROOT / "include/rankscope.h").read_text(), flags=re.S)
    header = " ".join(re.sub(r"(?m)^#.*", "", header).split())

    def one_word(text):
        return re.sub(r" ?\* ?", "*", text.strip()).replace(" ", "~")

    for returned, name, inputs in re.findall(r"RANKSCOPE_API ([^(]*?)(\w+)\(([^)]*)\)", header):
        yield f"api {name}", f"returns={one_word(returned)}"
        types = [re.sub(r"(?<=[ *])\w+$", "", text.strip()) for text in inputs.split(",")]
        yield f"api {name}", f"takes={len(types)}"
        yield from ((f"api {name}", f"{i}={one_word(text)}") for i, text in enumerate(types, 1))
    for name, body in re.findall(r"enum (\w+) \{(.*?)\}", header):
        yield from ((f"api {name}", item.replace(" ", "")) for item in body.split(","))
    for name, body in re.findall(r"struct (\w+) \{(.*?); \}", header):
        # Callers allocate these, so even a new field would break them.
        yield f"api {name}", ";".join(map(one_word, body.split(";")))
    symbols = ["nm", "-D", "--defined-only", "--format=posix", BUILD / "librankscope.so"]
    for line in subprocess.run(
        symbols, capture_output=True, text=True, check=True
    ).stdout.splitlines():
        if line.startswith("rankscope_"):
            yield "api exported", re.match(r"\w+", line)[0]


def flags():
    """A flag that takes a value ends in '='."""
    listing = run("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    for command in re.findall(r"(?m)^  ((?:compat )?\S+)", listing):
        usage = run(*command.split(), "--help").stdout
        for short, long, value in re.findall(r"(?m)^ +(?:(-\w), )?(--[\w-]+)( \S)?", usage):
            yield from ((f"flags {command}", n + "=" * bool(value)) for n in (short, long) if n)


def columns(folder):
    job = commands.write_job(folder / "job")
    dumps = commands.split("flight/pickles", folder / "dumps")
    counters = SEEDS / "counters/wide.csv"
    for command, *more in [
        ["summary", commands.LOG],
        ["info", job],
        ["tally", job, "--per-rank", "--percentiles", "--memory"],
        *(["tally", job, "--by", what] for what in ("op", "annotation", "shape", "module", "line")),
        ["efficiency", SEEDS / "chrome/model.json"],
        ["memory", SEEDS / "chrome/model.json"],
        ["tally", SEEDS / "recording/device"],
        ["breakdown", job, "--per-step"],
        ["matrix", job],
        ["matrix", SEEDS / "nvidia/snoopie.csv"],
        ["collectives", job],
        ["collectives", SEEDS / "nvidia/nccl-tests.log"],
        ["stragglers", commands.LOG],
        ["pipeline", commands.LOG, "--per-step"],
        ["launches", job, "--per-rank"],
        ["critical-path", job, "--chain", "--per-rank", "--per-step"],
        ["predict", job],
        ["hang", dumps],
        ["counters", counters, "--per-dispatch"],
        ["diff", job, job],
        ["sql", job, "--schema"],
    ]:
        found = result(command, *more)
        yield from (("columns of-the-document", key) for key in found)
        for name, table in found["tables"].items():
            # An empty table shows its columns only in CSV.
            names = (
                table[0]
                if table
                else run(command, *more, "--format=csv", "--table", name).stdout.strip().split(",")
            )
            yield from ((f"columns {command} {name}", column) for column in names)
    yield from (
        (f"columns in-sql {r['table']}", r["column"])
        for r in found["tables"]["schema"]
        if r["table"] == "events"
    )
    yield from (("columns sql-tables", row["table"]) for row in found["tables"]["schema"])
    (job / "empty.json").write_text("")
    yield from (("columns of-a-warning", key) for key in result("info", job)["warnings"][0])


def read_pinned():
    lines = PINNED.read_text().replace("\n    ", " ").splitlines()
    return [
        (o, name) for o, names in (line.split(": ") for line in lines) for name in names.split()
    ]


def write_pinned(pairs):
    owners = {}
    for owner, name in dict.fromkeys(pairs):
        owners.setdefault(owner, []).append(name)
    style = {"subsequent_indent": "    ", "break_long_words": False, "break_on_hyphens": False}
    PINNED.write_text(
        "".join(
            textwrap.fill(f"{owner}: {' '.join(names)}", 100, **style) + "\n"
            for owner, names in sorted(owners.items())
        )
    )


def has_upgrade_step(changelog, owner, name):
    """One step must name both it and its command or function, each as code."""
    sections = re.findall(r"(?ms)^### Upgrading$(.*?)(?=^#|\Z)", changelog)
    wanted = {name.rstrip("="), owner.split()[1]}
    return any(
        wanted <= set(" ".join(re.findall(r"`([^`]+)`", step)).split())
        for section in sections
        for step in section.split("\n- ")
    )


def test_only_an_upgrade_step_lets_a_name_go():
    changelog = (
        "### Upgrading\n\n- `tally --by` is `--per`.\n- `diff`\n\n### Added\n\n- `sql --top`\n"
    )
    assert has_upgrade_step(changelog, "flags tally", "--by=")
    assert not has_upgrade_step(changelog, "flags diff", "--by=")
    assert not has_upgrade_step(changelog, "flags sql", "--top=")


@pytest.mark.parametrize("kind", ["api", "flags", "columns"])
def test_nothing_is_removed_or_renamed(tmp_path, kind):
    present = list({"api": declarations(), "flags": flags(), "columns": columns(tmp_path)}[kind])
    if os.environ.get("RANKSCOPE_PIN"):
        write_pinned(read_pinned() + present)
    pinned = {pair for pair in read_pinned() if pair[0].startswith(kind)}
    changelog = (ROOT / "CHANGELOG.md").read_text()
    gone = sorted(pair for pair in pinned - set(present) if not has_upgrade_step(changelog, *pair))
    assert pinned and gone == []
