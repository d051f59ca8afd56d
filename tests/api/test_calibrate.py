import pytest

import pmsim
from tests.support import SHORT_DAY, completion

HIDDEN = (
    "mock:fail_store=0.12,forget=0.15,overlook=0.03,skip_clock=0.5,skip_channel=0.7,impulse=0.02"
)


@pytest.mark.slow
def test_a_fit_to_two_setups_predicts_a_hidden_mock_under_others():
    paid = pmsim.compare("reactive", "heartbeat", agent=HIDDEN, seeds=40)
    fit = pmsim.calibrate(paid, seeds=20, out="fitted.yaml")
    assert fit.held_out_error < 0.05
    for policy in ("ledger", "heartbeat:every=1h"):
        agents = [HIDDEN, "fitted.yaml", "mock"]
        fitted, typical = pmsim.compare(policy, agent=agents, seeds="500-559").comparisons()
        assert abs(fitted["difference"]) < 0.03 < abs(typical["difference"])


def test_it_names_what_the_data_cannot_pin_down():
    paid = pmsim.sweep("reactive", vary={}, workload="week:days=1,updates=0", seeds=4)
    fit = pmsim.calibrate(paid, seeds=2, jobs=1)
    assert {"miss_update", "nudge"} <= {
        r["parameter"] for r in fit.parameters if not r["pinned_down"]
    }


def test_degraded_runs_are_left_out(server):
    server.answer = lambda request: completion("not json")
    with pytest.raises(pmsim.InputError, match=r"left out \(degraded\): 1"):
        pmsim.calibrate(pmsim.run("reactive", workload=SHORT_DAY, agent=server.agent))


def test_suspected_fallbacks_are_left_out(released):
    log = released / "runs/qwen3-8b__heartbeat-proactive.jsonl"
    with pytest.raises(pmsim.InputError, match=r"left out \(suspected fallback\): 1"):
        pmsim.calibrate(log, workload=released / "synthetic_week_v9.json")
