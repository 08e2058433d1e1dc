"""The commands of the README and the guides print what those pages show, and all links lead on.

A line of three dots ends what a page shows of an output. RANKSCOPE_REWRITE=1 puts today's output
into the pages, in as many paragraphs as they have now."""

import os
import re
import subprocess

import pytest
from harness import BUILD, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
RUN = [PAGES[0], *sorted(ROOT.glob("docs/guides/*.md"))]
EXAMPLE = re.compile(r"(?ms)^```console\n\$ ([^\n]*)\n(.*?)^```$")
CUT = "...\n"


def output_of(command, folder):
    environment = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}", "COLUMNS": "100"}
    done = subprocess.run(
        command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    # `watch` begins with the time of day.
    return re.sub(r"^\d\d:\d\d:\d\d ", "12:00:00 ", done.stdout)


@pytest.mark.parametrize("page", RUN, ids=lambda page: page.name)
def test_commands_print_what_the_page_shows(page, tmp_path):
    for name in "examples", "tests":
        (tmp_path / name).symlink_to(ROOT / name)

    def check(example):
        command, shown = example.groups()
        printed = output_of(command, tmp_path)
        paragraphs, count = printed.split("\n\n"), shown.count("\n\n") + 1
        if shown.endswith(f"\n{CUT}") and len(paragraphs) > count:
            printed = "\n\n".join(paragraphs[:count]) + "\n" + CUT
        printed = printed.rstrip("\n") + "\n"
        assert os.environ.get("RANKSCOPE_REWRITE") or printed == shown, command
        return f"```console\n$ {command}\n{printed}```"

    text, count = EXAMPLE.subn(check, page.read_text())
    assert count > 0
    if os.environ.get("RANKSCOPE_REWRITE"):
        page.write_text(text)


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_to_every_page():
    broken, reached = [], {PAGES[0]}
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            reached.add(target)
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []
    assert set(PAGES) - reached == set()
