import pytest
from hypothesis import settings

from support.poker import Poker, collect
from support.server import MockServer
from support.workspace import Workspace

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "project")


@pytest.fixture
def server():
    with MockServer() as running:
        yield running


@pytest.fixture(scope="session")
def collected(tmp_path_factory):
    return collect(tmp_path_factory.mktemp("collected")).root


@pytest.fixture
def poker(collected, tmp_path):
    return Poker(collected, tmp_path / "poker")


@pytest.fixture(autouse=True)
def short_back_off(monkeypatch):
    monkeypatch.setattr("onrecord.collect.attempts._FIRST_WAIT", 0.002)
