"""The manual page, the completion scripts in real shells, and what the library exports."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest
from harness import BUILD, ROOT, run


@pytest.fixture(scope="module")
def options():
    """Each command's long options, as --help lists them."""
    overview = run("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    names = re.findall(r"^  ((?:compat )?[\w-]+)", overview, re.MULTILINE)
    return {
        name: re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", run("help", name).stdout, re.MULTILINE)
        for name in names
        if " " not in name
    }


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my traces").mkdir()
    (tmp_path / "map.json").touch()
    return tmp_path


def test_the_manual_has_every_command_and_option(options):
    page = run("--generate", "man").stdout.replace("\\-", "-")
    shared = page[page.index(".SH INPUT OPTIONS") :]
    assert "--per-rank" in options["tally"]
    for name, flags in options.items():
        section = page.split(f".SS {name}\n")[1].split("\n.S")[0]
        assert [flag for flag in flags if f"\\fB{flag}\\fR" not in section + shared] == ["--help"]


def in_bash(folder, line):
    script = """source /dev/stdin; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _rankscope rankscope "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        printf '%s\\n' "${COMPREPLY[@]}" """
    command = ["bash", "-c", script, "bash", "rankscope", *line.split(" ")]
    completion = run("--generate", "bash").stdout
    output = subprocess.check_output(command, input=completion, text=True, cwd=folder)
    return sorted(filter(None, output.splitlines()))


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("ma", ["map.json", "matrix"]),
        ("tally m", ["map.json", "my traces"]),
        ("tally --format ", ["csv", "json", "text"]),
        ("tally --format = j", ["json"]),
        ("tally --top ", []),
        ("record -o m", ["my traces"]),
        ("map.json --mp", ["--mpi"]),
        ("compat ip", ["iprof"]),
        ("compat comscribe --num", ["--num-gpus"]),
    ],
)
def test_bash_completes(folder, line, offers):
    assert in_bash(folder, line) == offers


def test_bash_offers_the_options_of_the_help(folder, options):
    assert in_bash(folder, "matrix -") == sorted(options["matrix"])


def read_until(terminal, mark):
    seen = b""
    while not (found := re.search(mark, seen)):
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096)
    return found


def test_zsh_completes(folder):
    if not shutil.which("zsh"):
        pytest.skip("zsh is not installed")
    (folder / "_rankscope").write_text(run("--generate", "zsh").stdout)
    (folder / ".zshrc").write_text(
        "fpath=($PWD $fpath); autoload compinit; compinit -uD; PS1=ready; bindkey -e\n"
        'rankscope() { print -r "<<${(j:|:)@}>>" }\n'
    )
    terminal, other_end = pty.openpty()
    ends = dict.fromkeys(["stdin", "stdout", "stderr"], other_end)
    env = os.environ | {"ZDOTDIR": str(folder), "TERM": "xterm"}
    shell = subprocess.Popen(["zsh", "-di"], cwd=folder, env=env, start_new_session=True, **ends)
    try:
        read_until(terminal, b"ready")
        for typed, words in [
            ("tal\t--per-r\t--format c\tmy\t", "tally|--per-rank|--format|csv|my traces"),
            ("compat com\t--num\t8", "compat|comscribe|--num-gpus=8"),
            ("map\t--mp\t", "map.json|--mpi"),
        ]:
            os.write(terminal, f"rankscope {typed}\n".encode())
            assert read_until(terminal, rb"(?s)<<(.*)>>.*ready")[1].decode().rstrip("/") == words
    finally:
        shell.kill()
        shell.wait()
        os.close(terminal)
        os.close(other_end)


def test_the_library_exports_the_header_and_nothing_else():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / "librankscope.so"])
    header = re.sub(r"(?s)/\*.*?\*/", "", (ROOT / "include/rankscope.h").read_text())
    declared = set(re.findall(r"\b(rankscope_\w+)\(", header))
    assert {line.split()[-1] for line in listing.decode().splitlines()} == declared
