import json
import os
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, settings

import pmsim
from pmsim.cli import call
from tests.support import ModelServer

# Every run tries the same examples, and none fails because the machine is busy. The examples of one
# test share its fresh folder, so each must replace the files that it writes.
settings.register_profile(
    "pmsim",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("pmsim")


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")


@pytest.fixture
def released():
    folder = os.environ.get("PMSIM_PMBENCH_DIR")
    if not folder:
        pytest.skip("PM-Bench's data is not shipped; set PMSIM_PMBENCH_DIR to a folder with it")
    return Path(folder)


@pytest.fixture
def cli(capsys):
    """Runs a command line, and gives its status, stdout and stderr."""

    def run(line, *more):
        status = call([*line.split(), *map(str, more)])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def live():
    """Runs a policy on a workload's YAML, with the perfect mock unless told otherwise."""

    def run(text, policy, agent="mock:profile=perfect", seed=0):
        Path("w.yaml").write_text(text if isinstance(text, str) else yaml.safe_dump(text))
        results = pmsim.run(policy, workload="w.yaml", agent=agent, seed=seed)
        assert results.complete, results.notes
        return results

    return run


@pytest.fixture
def judged():
    """Scores a log on a workload's YAML."""

    def score(text, *log):
        Path("w.yaml").write_text(text if isinstance(text, str) else yaml.safe_dump(text))
        Path("log.jsonl").write_text("".join(json.dumps(line) + "\n" for line in log))
        return pmsim.score("w.yaml", "log.jsonl").rows[0]

    return score


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("pmsim.agents.llm.sending.FIRST_PAUSE", 0.001)
    monkeypatch.setattr("pmsim.agents.llm.sending.QUOTA_LASTS", 0.01)
    with ModelServer() as running:
        yield running
