from pathlib import Path

import pytest
import yaml

from tests.support import PERFECT

CASES = yaml.safe_load(Path(__file__).with_name("cases.yaml").read_text())
CHECKS = [
    pytest.param(case["workload"], check, id=f"{case['name']} {n}")
    for case in CASES
    for n, check in enumerate(case["checks"])
]


@pytest.mark.parametrize(("workload", "check"), CHECKS)
def test_known_answer(workload, check, live, judged, cli):
    if "says" in check:
        Path("w.yaml").write_text(yaml.safe_dump(workload))
        _, printed, errors = cli("validate w.yaml")
        assert check["says"] in printed + errors
        return
    if "refused" in check:
        Path("w.yaml").write_text(yaml.safe_dump(workload))
        status, _, errors = cli("validate w.yaml")
        assert status == 2 and check["refused"] in errors
        return
    if "log" in check:
        row = judged(workload, *check["log"])
    else:
        row = live(workload, check["policy"], check.get("agent", PERFECT)).row
    for key, expected in check["expect"].items():
        tolerance = 0.1 if key == "dollars" else 1e-9
        assert row[key] == (expected and pytest.approx(expected, rel=tolerance)), key
