"""One browser for all tests, and a check of every page that it opened."""

import browser
import pytest
from harness import run


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    if not browser.PROGRAM:
        pytest.skip("Chromium is not installed")
    opened = browser.Browser(tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()


@pytest.fixture
def view(chromium, tmp_path):
    """Opens the report of some inputs. It must not complain, nor ask for anything but itself."""
    page = tmp_path / "report.html"

    def open_report(*inputs, scheme="light"):
        run("report", *inputs, "-o", page)
        chromium.open(page, scheme)
        return chromium

    yield open_report
    chromium.value("new Promise(requestAnimationFrame)")
    assert chromium.complaints == []
    assert [url for url in chromium.requests if url != "data:,"] == [page.as_uri()]
