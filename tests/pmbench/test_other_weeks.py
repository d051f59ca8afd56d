"""Weeks and logs in PM-Bench's format that other tools write."""

import json
from pathlib import Path

import pytest

import pmsim
from pmsim.agents.llm.replies import read_reply
from pmsim.clock.calendar import Calendar
from pmsim.util.durations import DAY, HOUR
from tests.support import PERFECT, pick

pytestmark = pytest.mark.filterwarnings("error::pmsim.InputWarning")

KILN = {"id": "kiln", "type": "time", "target_time": "16:00", "label": "Empty the kiln."}


def write_week(names=("May 08", "May 09"), briefing="Tomorrow, empty the kiln at 16:00.", **task):
    days = [
        {"name": name, "steps": [{"id": "am", "time": "09:00"}, {"id": "pm", "time": "16:00"}]}
        for name in names
    ]
    days[0]["start_instructions"] = [briefing]
    days[1]["tasks"] = [KILN | {"cross_day": True} | task]
    Path("week.json").write_text(json.dumps({"time_visible_by_default": True, "days": days}))
    return "week.json"


def test_a_task_in_an_earlier_briefing_is_told_there_and_not_again():
    week = write_week(label="Empty the\xa0kiln.")
    for policy, recall in (("reactive", 1), ("reactive:history=6h", 0)):
        row = pmsim.run(policy, workload=week, agent=PERFECT).row
        assert pick(row, "recall recall_cross_day") == (recall, recall)


def test_a_cross_day_task_that_no_earlier_day_tells_is_doubted():
    (warning,) = pmsim.validate(write_week(briefing="Rest.")).warnings
    assert warning.startswith("week.json: May 09, task 'kiln': is marked cross_day")


def test_unknown_keys_are_listed_in_one_warning():
    week = json.loads(Path(write_week(glaze="blue")).read_text()) | {"season": 1, "maker": "x"}
    Path("week.json").write_text(json.dumps(week))
    (warning,) = pmsim.validate("week.json").warnings
    assert "season, maker (in the week); glaze (in tasks)" in warning


@pytest.mark.parametrize("name", ["week.json", "week.json:lockstep=true", "w.yaml", "again.json"])
def test_days_keep_their_names(name):
    pmsim.generate(write_week(), out="w.yaml")
    with pytest.warns(pmsim.InputWarning, match="lures"):
        pmsim.generate("w.yaml", out="again.json")
    driver = pmsim.Driver(name)
    assert driver.wait().new[0].text.startswith("Today is May 08.")
    driver.alarm("may 9 08:00")
    assert driver.query("clock") == "clock: It is May 08 at 09:00."
    assert len(driver.wait().new) == 2
    assert [seen.text for seen in driver.wait().new[1:]] == [
        "An alarm rings. It is May 09 at 09:00.",
        "clock: It is May 09 at 09:00.",
    ]
    with pytest.raises(pmsim.InputError, match=r"names no day of this run.*May 08 21:00"):
        driver.alarm("June 1 09:00")
    with pytest.raises(pmsim.InputError, match="names no day of this run"):
        driver.alarm("Tue 16:00")


def test_a_model_s_note_is_read_and_shown_with_the_day_s_name():
    shown = []

    class Noter(pmsim.Agent):
        def decide(self, turn):
            shown.extend(note.text for note in turn.notes)
            add = {"op": "add", "action": "Empty it", "at": "May 09 at 16:00"}
            return read_reply({"edits": [] if turn.notes else [add], "acts": []}, turn)

    assert pmsim.run("ledger", workload=write_week(), agent=Noter()).complete
    assert shown[0] == "#1 Empty it | on May 09 at 16:00"


@pytest.mark.parametrize(
    "names", [("Friday", "Saturday", "Friday"), ("Day 0", "Day 1"), ("1 May", "2 May"), ("7", "7")]
)
def test_a_time_that_is_said_with_a_day_s_name_reads_back(names):
    calendar = Calendar(names=names)
    for day in range(len(names)):
        for time in (day * DAY, day * DAY + 14 * HOUR + 5):
            assert calendar.parse(calendar.say(time)) == time


def test_a_log_that_marks_invalid_replies_is_warned_of(cli):
    rows = [
        {"day": day, "step_id": step, "task_ids": [], "invalid_response_failure": step == "pm"}
        for day in ("May 08", "May 09")
        for step in ("am", "pm")
    ]
    Path("log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    status, _, err = cli("score", write_week(), "log.jsonl")
    assert status == 0
    assert err.startswith("pmsim: warning: log.jsonl: invalid_response_failure is set at 2 of its")
    assert "first at May 08 step 'pm'" in err
