import subprocess
import sys

import pytest

import pmsim
from tests.support import ROOT


def modules_loaded_by(code):
    script = f"import sys, pmsim; {code}; print(*sys.modules)"
    return subprocess.check_output([sys.executable, "-c", script], text=True).split()


@pytest.mark.parametrize(
    "study",
    [
        "pmsim.sweep('heartbeat', vary={'every': ['1h', '2h']}, seeds=2, jobs=1, out='out')",
        "pmsim.compare('reactive', 'heartbeat', seeds=2, jobs=1).comparisons()",
    ],
    ids=["sweep", "compare"],
)
@pytest.mark.slow
def test_a_study_of_the_default_week_never_imports_networkx(study):
    loaded = modules_loaded_by(study)
    assert "pmsim.workload.graph" in loaded
    assert "networkx" not in loaded


def test_conditions_stand_on_their_versions_and_make_no_new_one():
    nodes = pmsim.intention_graph(ROOT / "workloads/conditions.yaml").nodes
    assert len(nodes) == 5
    assert (nodes["bread", 1]["delay"], nodes["buy", 1]["below"]) == (2400, 80)
    assert (nodes["chase", 1]["unless"], nodes["collect", 1]["needs"]) == (
        ("mail", "replied"),
        "code",
    )
    assert (nodes["pills", 1]["snooze"], nodes["pills", 1]["skip"]) == ([32520], [115200])
