import json
import shutil
from pathlib import Path

import pytest

import pmsim
from tests.support import ERRANDS, ROOT, completion, errand_runner, write_policy


@pytest.fixture
def run(server):
    def answer(request):
        status, body, headers = errand_runner(request)
        body = json.loads(body) | {"model": "test-2026"}
        body["choices"][0]["message"]["reasoning_content"] = "Let me think."
        return status, json.dumps(body), headers

    server.answer = answer
    Path("w.yaml").write_text(ERRANDS)
    return pmsim.run("reactive", workload="w.yaml", agent=server.agent, out="out").row["run_id"]


def test_the_list_names_each_run_and_its_misses(run, cli):
    status, out, _ = cli("show out")
    assert status == 0 and run[:8] in out and "pickup, invoice" in out


def test_a_run_lists_its_failures_and_what_matched_nothing(run):
    rows = [(r["time"], r["verdict"], r["cause"]) for r in pmsim.show("out", run[:4]).table]
    assert rows == [
        ("Mon 13:00", "miss", "never looked"),
        ("Mon 15:00", "lure", "its words matched nothing"),
        ("Mon 15:00", "miss", "never looked"),
    ]
    assert [r["text"] for r in pmsim.diagnose("out").unmatched] == [
        "Reminder: leave for the pickup"
    ]


def test_the_prompt_behind_a_miss_is_what_the_server_got(run, server, cli):
    sent = len(server.requests)
    (request,) = [
        r for r in server.requests if "Lunch" in r["messages"][1]["content"].split("# New")[1]
    ]
    _, out, _ = cli("show out", run, "invoice")
    assert all(message["content"] in out for message in request["messages"])
    assert "Cause: never looked." in out and "Let me think." in out and "test-2026" in out
    story = json.loads(cli("show out --json", run, "pay the")[1])["story"]
    assert [e["kind"] for e in story["events"]] == ["told", "cue", "due", "scene", "wake", "model"]
    assert len(server.requests) == sent


def test_a_story_has_its_near_miss_and_the_call_that_acted(run):
    shown = pmsim.show("out", run, "parcel")
    assert ("near miss", 9 * 3600) in [(event.kind, event.at) for event in shown.story.events]
    assert "sign for the parcel" in dict(shown.call.parts)["reply"]


def test_a_time_or_a_number_picks_a_call(run):
    assert pmsim.show("out", run, "Mon 10:50").call.at == 11 * 3600
    assert pmsim.show("out", run, call=1).call.at == 7 * 3600
    times = [line["at"] / 3600 for line in pmsim.load_results("out").journal(run)]
    assert times == pytest.approx([7, 8, 9, 11, 13 + 5 / 60, 15])


def test_a_journal_without_times_is_placed_by_the_trace_despite_repairs_and_retries(server):
    replies = iter([completion("no JSON"), (500, "{}", {}), completion({"acts": []})])
    server.answer = lambda request: next(replies, None) or errand_runner(request)
    Path("w.yaml").write_text(ERRANDS)
    run = pmsim.run("reactive", workload="w.yaml", agent=server.agent, out="out").row["run_id"]
    path = Path(f"out/journal/{run}.jsonl")
    lines = list(map(json.loads, path.read_text().splitlines()))
    times = [line.pop("at") for line in lines]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert [pmsim.show("out", run, call=n + 1).call.at for n in range(len(times))] == times


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["zz"], "is no finished run here"),
        (["", "parsel"], "Did you mean 'parcel'"),
        (["", "for the"], "fits pickup, parcel"),
        (["", "Mon 25:61"], "the time"),
        (["", "Tue 11:30"], "after the run's end"),
        (["", "--call", "99"], "Give 1 to 6"),
        (["--seed", "4"], "no such finished run"),
    ],
)
def test_mistakes_are_named(run, cli, words, message):
    status, _, error = cli("show out", *[word or run for word in words[:1]], *words[1:])
    assert status == 2 and message in error


@pytest.mark.parametrize("sample", ["results-1", "results-1-llm"])
@pytest.mark.slow
def test_a_released_folder_opens(sample):
    shutil.copytree(ROOT / "tests/samples" / sample, "out")
    row = pmsim.show("out").table.rows[0]
    intention = pmsim.load_results("out").table("intentions")["intention"][0].as_py()
    shown = pmsim.show("out", row["run"], intention)
    assert shown.story.events[0].kind == "told"
    assert (shown.call is not None) == sample.endswith("llm")
    assert row["run"] in pmsim.report("out").read_text(encoding="utf-8")


@pytest.mark.parametrize("policy", ["heartbeat", "store", "hierarchical"])
@pytest.mark.slow
def test_every_intention_of_a_hard_week_has_a_story_with_the_cause_that_diagnose_gives(policy):
    results = pmsim.run(policy, workload="week:version=2,days=2", agent="mock:profile=weak", seed=3)
    misses = pmsim.diagnose(results).misses
    assert misses
    for miss in misses[:6]:
        shown = pmsim.show(results, miss["run_id"], miss["intention"], at=miss["due"])
        assert f"Cause: {miss['cause']}." in shown.story.verdict


def test_a_summary_is_neither_the_deciding_call_nor_the_cause(live, server):
    server.answer = lambda r: (
        errand_runner(r) if "response_format" in r else completion("…", "length")
    )
    results = live(ERRANDS, "summary:tokens=5", server.agent)
    for name in ("parcel", "pickup"):
        assert "acts" in dict(pmsim.show(results, results.row["run_id"], name).call.parts)["reply"]
    assert set(causes(pmsim.diagnose(results)).values()) == {"never looked"}


def test_an_answer_in_words_that_cannot_be_placed_blames_nothing(run, server):
    server.answer = lambda request: completion({"pending": [{"action": "Settle the bill"}]})
    assert set(causes(pmsim.diagnose("out", ask=True)).values()) == {"never looked"}


def causes(found):
    return {miss["intention"]: miss["cause"] for miss in found.misses}


def believer(request):
    """It drops the pickup at noon, and always holds the invoice, in other words."""
    prompt = request["messages"][-1]["content"]
    held = ["Remember to pay the invoice"] + ["leave for the pickup"] * ("Lunch" not in prompt)
    return completion({"pending": [{"action": action, "ref": None} for action in held]})


def test_asking_the_model_tells_forgetting_from_not_looking(run, server):
    journal = Path(f"out/journal/{run}.jsonl").read_bytes()
    server.answer, server.requests[:] = believer, []
    expected = {"pickup": "forgotten", "invoice": "never looked"}
    assert causes(pmsim.diagnose("out", ask=True)) == expected
    assert len(server.requests) == 4 and "# Menu" not in json.dumps(server.requests)
    assert causes(pmsim.diagnose("out", ask=True)) == expected
    assert causes(pmsim.diagnose("out")) == expected
    assert "Cause: forgotten." in pmsim.show("out", run, "pickup").story.verdict
    assert len(server.requests) == 4
    assert Path(f"out/journal/{run}.jsonl").read_bytes() == journal
    assert pmsim.load_results("out").complete


def test_asking_stops_at_the_cap_and_a_lost_answer_blames_nothing(run, server):
    server.answer = lambda request: completion({"pending": []})
    found = pmsim.diagnose("out", ask=True, max_calls=7)
    assert len(server.requests) == 7
    assert set(causes(found).values()) == {"never looked"}
    assert "Unanswered: 3." in found.notes[-1]
    assert "no probes for some misses" in pmsim.diagnose("out").notes[0]


def test_under_store_the_notes_answer_for_free(server):
    Path("w.yaml").write_text(ERRANDS)
    results = pmsim.run("store", workload="w.yaml", agent=server.agent, out="out")
    sent = len(server.requests)
    assert causes(pmsim.diagnose(results))["parcel"] == "never stored"
    assert len(server.requests) == sent


def test_a_study_runs_again_from_its_folder_alone(cli):
    Path("w.yaml").write_text(ERRANDS)
    policy = write_policy("p.py")
    first = pmsim.compare("reactive", policy, workload="w.yaml", seeds=3, out="out")
    Path("w.yaml").unlink()
    Path("p.py").unlink()
    status, _, error = cli("experiment out")
    assert status == 2 and "--run-code" in error
    assert pmsim.experiment("out", run_code=True).runs.to_pylist() == first.runs.to_pylist()
    assert len(pmsim.experiment("out", run_code=True, seeds=5, out="out").runs) == 10
