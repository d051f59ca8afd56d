"""Every example in the manual runs, and so does every file in the content folders."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pmsim
from pmsim.cli import call
from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(console|python|yaml|json)\n(.*?)^```", re.M | re.S)
ENDPOINT = re.compile(r"https?://[\w.:/]+/v1")


def names(paths):
    return [pytest.param(path, id=path.name) for path in paths]


def run_console(text):
    for line in re.findall(r"^\$ (.*)", text.replace("\\\n", ""), re.M):
        if "synthetic_week_v9.json" in line and not Path("synthetic_week_v9.json").exists():
            continue
        program, *arguments = shlex.split(line.replace("--seeds 200", "--seeds 1"))
        arguments += ["--seeds", "2"] * (arguments[0] == "calibrate")
        assert (program, call(arguments)) == ("pmsim", 0), line


@pytest.mark.parametrize("page", names(p for p in PAGES if BLOCK.search(p.read_text("utf-8"))))
def test_the_examples_run(page, server, monkeypatch, capsys):
    """Endpoints become a server on loopback, and the largest studies get fewer seeds."""
    monkeypatch.setattr("pmsim.study.plan.DEFAULT_SEEDS", 2)
    monkeypatch.setattr("pmsim.api.studies._DRY_SEEDS", 1)
    for folder in ("policies", "workloads", "experiments"):
        shutil.copytree(ROOT / folder, folder)
    if released := os.environ.get("PMSIM_PMBENCH_DIR"):
        shutil.copytree(released, ".", dirs_exist_ok=True, copy_function=shutil.copyfile)
    monkeypatch.setattr("builtins.input", lambda prompt: "quit")
    text = page.read_text("utf-8")
    for kind, block in BLOCK.findall(ENDPOINT.sub(server.url, text)):
        if kind == "console":
            run_console(block)
        elif kind == "python":
            exec(block, {"__name__": "example"})
        else:
            Path("log.jsonl" if kind == "json" else block.split()[2]).write_text(block)
    output = capsys.readouterr().out
    for choice in re.findall(r"It recommends `(.*?)`", text):
        assert f"Use {choice}." in output


@pytest.mark.parametrize("page", names(PAGES))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.M)
            assert anchor in [heading.replace(" ", "-") for heading in headings]


def test_the_reference_is_up_to_date():
    written = runpy.run_path(ROOT / "docs/reference.py")["page"]()
    assert written == (ROOT / "docs/reference.md").read_text("utf-8")


@pytest.mark.parametrize("path", names(sorted(ROOT.glob("policies/*.*"))))
def test_each_policy_file_runs(path):
    text = path.read_text("utf-8")
    name = ":".join([str(path), *re.findall(r"^class (\w+)", text, re.M)])
    parts = ("heartbeat", name) if re.search("^agent:|pmsim.Agent", text, re.M) else (name, "mock")
    assert pmsim.run(parts[0], agent=parts[1], workload="week:days=2").row["tp"] > 0


@pytest.mark.parametrize("path", names(sorted(ROOT.glob("workloads/*"))))
def test_each_workload_file_can_be_solved(path):
    found = pmsim.validate(path)
    assert (found.set_f1, found.problems) == (1, ())


@pytest.mark.parametrize("path", names(sorted(ROOT.glob("experiments/*.yaml"))))
def test_each_experiment_file_runs(path):
    assert pmsim.experiment(path, seeds=1).complete


def test_the_benchmark_runs():
    command = [sys.executable, ROOT / "experiments/benchmark.py", "--quick"]
    assert "baselines" in subprocess.check_output(command, text=True)
