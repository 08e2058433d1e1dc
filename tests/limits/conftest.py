import commands
import pytest


@pytest.fixture(scope="session")
def job(tmp_path_factory):
    return commands.write_job(tmp_path_factory.mktemp("job"))


@pytest.fixture(scope="session")
def counters(tmp_path_factory):
    return commands.write_counters(tmp_path_factory.mktemp("counters"))
