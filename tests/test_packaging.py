"""Installs, outside the checkout. The dependencies are this environment's: nothing is fetched."""

import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support import ROOT, write_policy

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


def run(*command):
    return subprocess.check_output(command, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_pmsim_runs_a_sweep_beside_a_users_own_policies_py(way, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)  # a checkout on it would hide the install
    clutter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build")
    source = Path(shutil.copytree(ROOT, "source", ignore=clutter)).resolve()
    if way == "wheel":
        run(*PIP, "wheel", *OFFLINE, source)
        package = next(Path().glob("pmsim-*.whl"))
        tops = {name.split("/")[0] for name in zipfile.ZipFile(package).namelist()}
        assert {top for top in tops if not top.endswith(".dist-info")} == {"pmsim"}
    else:
        git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        run(*git, "init")
        run(*git, "add", ".")
        run(*git, "commit", "-m", "All")
        package = f"git+{source.as_uri()}"
    venv.create("env")
    site = next(Path("env").glob("lib/*/site-packages"))
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    run("env/bin/python", *PIP[1:], "install", "--ignore-installed", *OFFLINE, package)
    shutil.rmtree(source)

    assert str(site) in run("env/bin/python", "-c", "import pmsim; print(pmsim.__file__)")
    line = f"{write_policy('policies.py')} --vary agent.profile=weak,strong --seeds 2 --jobs 2"
    assert "strong" in run("env/bin/pmsim", "sweep", *line.split(), "--out", "out")
    assert "report.html" in run("env/bin/pmsim", "report", "out")
