import subprocess
import sys

import pytest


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
def test_a_study_of_the_default_week_never_imports_networkx(study):
    loaded = modules_loaded_by(study)
    assert "pmsim.workload.graph" in loaded
    assert "networkx" not in loaded
