"""Only what pmsim wrote, and nobody has changed, is replaced."""

from pathlib import Path

import pytest
from attrs import evolve

import pmsim
from pmsim.results.card import save_card
from tests.support import PERFECT, SHORT_DAY

SWEEP = f"sweep idle --workload {SHORT_DAY} --export table.csv --seeds"


def test_an_export_replaces_its_own_table_and_no_other_file(cli):
    assert [cli(SWEEP, seeds)[0] for seeds in (2, 3)] == [0, 0]
    for text in (Path("table.csv").read_text() + "my remark", "my mail"):
        Path("table.csv").write_text(text)
        status, out, err = cli(SWEEP, 2)
        assert (status, out, Path("table.csv").read_text()) == (2, "", text)
        assert "is not as pmsim wrote it" in err


def test_a_snapshot_replaces_only_a_snapshot():
    driver = pmsim.Driver(SHORT_DAY)
    driver.snapshot("run.json")
    driver.wait()
    assert driver.snapshot("run.json") == Path("run.json").read_text()
    Path("run.json").write_text("{}")
    with pytest.raises(pmsim.InputError, match="exists"):
        driver.snapshot("run.json")


def test_tune_leaves_settings_that_were_edited():
    Path("w.yaml").write_text("days: 1\nintentions: [{id: a, action: Pay, at: Mon 09:00}]")
    about = {"workload": "w.yaml", "host": "crontab", "seeds": 2, "out": "out", "jobs": 1}
    pmsim.tune(require="recall>=0.9", **about)
    script = Path("out/crontab.txt")
    script.write_text(edited := script.read_text() + "# mine")
    for again in (lambda: pmsim.tune(require="calls<=0", **about), lambda: pmsim.settings("out")):
        with pytest.raises(pmsim.InputError, match=r"crontab\.txt: has been edited"):
            again()
    assert script.read_text() == edited


def test_a_page_that_was_edited_is_kept_under_another_name():
    pmsim.run("idle", workload=SHORT_DAY, out="out")
    Path("out/report.html").write_text("mine")
    with pytest.warns(pmsim.InputWarning, match="kept as report.html.kept-1"):
        pmsim.report("out")
    assert Path("out/report.html.kept-1").read_text() == "mine"


def test_an_edited_agent_gets_a_card_of_its_own_and_other_rules_stand_apart():
    for agent in (PERFECT, "mock"):
        Path("agent.yaml").write_text(f"agent: {agent}")
        card = pmsim.bench("reactive", agent="agent.yaml", quick=True, out="out").card
    table = pmsim.cards("out")
    assert len({row["id"] for row in table}) == 2 and {"id", "invalid_calls"} <= set(table.columns)
    older = evolve(card, rules=card.rules - 1, id="0")
    save_card(older, "out")
    with pytest.warns(pmsim.InputWarning, match="different rules"):
        assert [row["rules"] for row in pmsim.cards("out")] == [card.rules] * 2 + [older.rules]
