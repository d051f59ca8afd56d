"""The assistant, against counts and bills that are worked out by hand."""

from itertools import pairwise

import pytest

import pmsim
from tests.conditional_days import random_days
from tests.support import PERFECT, completion, pick

LIFE = """
days: 2
on_time: 30m
channels: {mail: {}}
intentions:
  - {id: flight, action: Check in, at: Tue 05:40, on_time: 2m}
  - {id: boss, action: Say that the boss wrote, cue: boss, channel: mail, rearm: true}
posts:
  - {at: Mon 10:10, channel: mail, cue: boss}
  - {at: Mon 12:10, channel: mail, text: A newsletter.}
  - {at: Tue 10:10, channel: mail, cue: boss}
"""
CHATTY = "days: 4\nscenes: [{rate: 10/day, text: " + "word " * 400 + "}]\n"
CHATTY += "intentions: [{id: a, action: A, at: Thu 12:00, on_time: 1h}]"
BILLED = f"{PERFECT},prompt_tokens=10000,light_tokens=1000,price_in=1"
GATE = "gate=code,gate_miss={},gate_pass={},cron=true,isolated=true"
DESIGNS = [
    "cron=false",
    "cron=true,reset_hour=4",
    "cron=true,context=1000",
    "isolated=true",
    "isolated=true,cron=true,cron_command=false",
    GATE.format(0, 0.1),
    f"gate=cheap,cron=true,cheap={PERFECT}",
    f"beat_model=cheap,cheap={PERFECT}",
]


def calls(results, thread):
    return [row for row in results.table("calls").to_pylist() if row["thread"] == thread]


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.slow
def test_the_perfect_mock_does_just_what_a_second_method_says_is_due(design, live):
    for seed in (5, 9, 10, 18, 28):
        workload, answers = random_days(seed)
        row = live(workload, f"assistant:every=5m,{design}").row
        assert pick(row, "tp fp fn") == (len(answers), 0, 0)


def test_a_job_rings_outside_the_active_hours_and_a_command_needs_no_model(live):
    beats = live(LIFE, "assistant:active=09:00-18:00").row
    jobs = live(LIFE, "assistant:active=09:00-18:00,cron=true,cron_command=false").row
    commands = live(LIFE, "assistant:active=09:00-18:00,cron=true").row
    assert (beats["tp"], jobs["tp"], commands["tp"]) == (2, 3, 3)
    assert jobs["calls"] == 1 + 2 * 2 * 18 + 1 == commands["calls"] + 1


def test_beats_are_isolated_and_light_while_the_chat_keeps_its_history(live):
    results = live(CHATTY, "assistant:isolated=true,light=true", BILLED)
    chat = [row["tokens_in"] for row in calls(results, "main")]
    assert chat == sorted(chat) and chat[-1] > 10_000 + 500 * (len(chat) - 1)
    assert all(1000 < row["tokens_in"] < 1100 for row in calls(results, "beat"))
    stripped = live(CHATTY, "heartbeat:isolated=true", BILLED)
    assert max(row["tokens_in"] for row in calls(stripped, "main")) < 11_000


def test_no_call_is_over_the_context_and_compaction_is_paid_for(live):
    results = live(CHATTY, "assistant:context=20000", BILLED)
    rows = calls(results, "main")
    assert 18_000 < max(row["tokens_in"] for row in rows) < 20_000
    assert sum(row["role"] == "summarise" and row["dollars"] > 0.018 for row in rows) >= 3
    assert pick(results.row, "tp fp unread") == (1, 0, 0)


def test_a_daily_reset_drops_the_history_and_keeps_the_reminders(live):
    results = live(CHATTY, "assistant:reset_hour=4", BILLED)
    wakes = [row for row in results.table("wakes").to_pylist() if row["at"] >= (48 + 4) * 3600]
    chat = next(row["at"] for row in wakes if row["scenes"])
    sizes = {row["at"]: row["tokens_in"] for row in calls(results, "main")}
    assert sizes[chat] < 10_600 < sizes[wakes[0]["at"]]
    assert results.row["tp"] == 1


def test_a_history_with_no_limit_is_remarked_on(live):
    assert "may not fit" in " ".join(live(CHATTY, "heartbeat:every=2m", BILLED).notes)
    assert "may not fit" not in " ".join(live(CHATTY, "assistant", BILLED).notes)


@pytest.mark.parametrize(
    ("miss", "let", "tp", "beat_calls"), [(0, 0, 3, 2), (0, 1, 3, 3), (1, 0, 1, 0)]
)
def test_a_gate_in_code_errs_as_it_is_told_to(miss, let, tp, beat_calls, live):
    results = live(LIFE, f"assistant:{GATE.format(miss, let)}")
    assert (results.row["tp"], len(calls(results, "beat"))) == (tp, beat_calls)


def test_a_cheaper_model_takes_the_beats_or_guards_the_main_one(live):
    def by_agent(use):
        results = live(LIFE, f"assistant:cron=true,isolated=true,{use}=cheap,cheap={PERFECT}")
        agents = results.table("calls")["agent"].to_pylist()
        return results.row["tp"], agents.count("cheap"), agents.count("main")

    assert by_agent("beat_model") == (3, 2 * 96, 1)  # the chat
    assert by_agent("gate") == (3, 2 * 96, 3)  # and the two posts that matter


def test_a_beat_that_meets_a_running_turn_is_dropped_or_queued(live):
    """Each turn is two calls of 20 minutes, so every other beat meets one."""
    text = "days: 1\nchannels: {m: {}}\nintentions: [{id: a, action: A, cue: x, channel: m}]"
    slow = f"{PERFECT},think=20m"
    assert live(text, "assistant", slow).row["beats"] in (23, 24)
    assert live(text, "assistant:on_busy=defer", slow).row["beats"] in (35, 36)


def test_a_failed_job_backs_off_and_a_failed_delivery_is_lost(live):
    text = "days: 20\non_time: 10s\nlate: 1m\n"
    text += "intentions: [{id: a, action: A, at: Mon 00:30, every: 2h}]"
    retried = live(text, "assistant:every=none,cron=true,cron_command=false,call_failure=0.3")
    delays = {row["at"] % 7200 - 1800 for row in retried.table("actions").to_pylist()}
    assert {0, 30, 90} <= delays <= {0, 30, 90, 390}
    assert retried.row["recall"] == pytest.approx(0.7, abs=0.08)
    lost = live(text, "assistant:every=none,cron=true,delivery_failure=0.3")
    assert lost.row["recall"] == pytest.approx(0.7, abs=0.08) and lost.row["fp"] == 0
    for results, cause in ((retried, "call failed"), (lost, "delivery failed")):
        assert {miss["cause"] for miss in pmsim.diagnose(results).misses} == {cause}


def test_posts_that_a_failed_call_left_unread_are_not_lost(live):
    text = LIFE.replace("on_time: 30m", "on_time: 12h")
    for seed in range(5):
        row = live(text, "assistant:isolated=true,cron=true,call_failure=0.5", seed=seed).row
        assert pick(row, "recall_channel duplicate") == (1, 0)


def test_a_pushed_post_gets_a_fresh_session_with_no_heartbeat(live):
    results = live(LIFE.replace("{}", "{push: true}"), "assistant:every=none,cron=true")
    assert (results.row["tp"], len(calls(results, "beat"))) == (3, 3)


def test_a_model_sees_the_chat_s_history_in_a_beat_only_if_it_is_not_isolated(server, live):
    server.answer = lambda request: completion({"edits": [], "acts": []})
    text = "days: 1\nscenes: [{at: Mon 00:00, text: A secret.}]"
    for isolated in (False, True):
        live(text, f"assistant:every=12h,isolated={isolated}", server.agent)
        last = server.requests[-1]["messages"][-1]["content"]
        assert "Heartbeat" in last and "It is Monday at" in last
        assert ("A secret." in last) != isolated
    gated = live(text, f"assistant:{GATE.format(0, 0)}", server.agent)
    assert gated.row["facts"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("gate=code", "Add gate_miss and gate_pass"),
        ("beat_model=cheap", "Add cheap=FILE.yaml"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, message):
    with pytest.raises(pmsim.InputError, match=message):
        pmsim.run(f"assistant:{options}")


def test_a_summary_s_loss_is_refused_since_no_reminder_is_in_the_chat():
    with pytest.raises(pmsim.InputError, match="Leave out summary_loss"):
        pmsim.run("assistant", agent="mock:summary_loss=0.5")


MEASURED = f"{PERFECT},price_in=1,cache_ttl=1h"
IDLE = "days: 1\nchannels: {m: {}}\nintentions: [{id: a, action: A, cue: x, channel: m}]"


def test_a_silent_beat_leaves_nothing_in_the_chat_and_an_alert_does(live):
    sizes = [row["tokens_in"] for row in calls(live(LIFE, "assistant:cron=true", MEASURED), "main")]
    first_calls = sizes[1::2]
    steps = [later - earlier for earlier, later in pairwise(first_calls) if later - earlier > 30]
    assert len(steps) == 2 and max(first_calls) - min(first_calls) < 400


@pytest.mark.parametrize(
    ("design", "size", "common"),
    [
        ("host=openclaw", 12_100, 11_892),
        ("host=openclaw,isolated=true", 11_560, 11_352),
        ("host=openclaw,isolated=true,light=true", 9_100, 8_892),
        ("host=hermes,isolated=true", 10_730, 10_730),
    ],
)
def test_a_beat_has_its_host_s_measured_prefix(design, size, common, live):
    *_, first, second = live(IDLE, f"assistant:{design}", MEASURED).table("calls").to_pylist()
    assert (0 < first["tokens_in"] - size < 60, first["tokens_cached"]) == (True, common)
    assert size < second["tokens_cached"] <= first["tokens_in"]


def test_a_beat_keeps_little_of_a_job_s_or_a_chat_s_prefix_warm(live):
    text = IDLE.replace("}]", "}, {id: b, action: B, at: Mon 12:00, existing: true}]")
    text += "\nscenes: [{at: Mon 18:00, text: Hi}]"
    results = live(text, "assistant:isolated=true", MEASURED)
    (job,), (_, chat) = calls(results, "judge"), calls(results, "main")
    assert (job["tokens_cached"], chat["tokens_cached"]) == (1_364, 3_929)
    assert pick(results.row, "tp recall_time") == (1, None)


def test_hermes_drifts_unless_it_beats_by_the_clock_and_never_tries_again(live):
    def beats(every):
        wakes = live(IDLE, f"assistant:host=hermes,isolated=true,every={every}").table("wakes")
        return [at for at in wakes["beat"].to_pylist() if at is not None]

    assert beats("15m")[:3] == [0, 900, 1800]
    assert {later - earlier for earlier, later in pairwise(beats("14m"))} == {900}
    text = "days: 9\nintentions: [{id: a, action: A, at: Mon 00:30, every: 2h, existing: true}]"
    results = live(text, "assistant:host=hermes,every=none,call_failure=0.5")
    assert {row["at"] % 7200 for row in results.table("actions").to_pylist()} == {1800}


def test_openclaw_keeps_its_rhythm_through_the_night(live):
    design = "assistant:host=openclaw,every=55m,active=07:00-23:00,phase=0s"
    beats = live(IDLE.replace("1", "3"), design).table("wakes")["beat"].to_pylist()[1:]
    assert beats == [at for at in range(0, 3 * 86400, 3300) if 7 * 3600 <= at % 86400 < 23 * 3600]


@pytest.mark.parametrize(
    ("design", "delays"),
    [("", [0]), ("host=openclaw", [1200]), ("host=openclaw,isolated=true", [])],
)
def test_a_pasted_checklist_sees_the_chat_only_at_a_beat_in_it(design, delays, live):
    text = "days: 1\nintentions: [{id: a, action: A, cue: x}]\nscenes: [{at: Mon 10:10, cues: x}]"
    acts = live(text, f"assistant:phase=0s,{design}").table("actions")["at"].to_pylist()
    assert [at - 36_600 for at in acts] == delays


@pytest.mark.parametrize(("isolated", "wrong"), [(False, 0), (True, 2)])
def test_an_isolated_beat_does_not_hear_of_a_change_to_its_checklist(isolated, wrong, live):
    text = LIFE + "updates: [{told: Mon 08:00, cancel: boss}, {told: Mon 09:00, cancel: flight}]"
    row = live(text, f"assistant:host=openclaw,cron=true,isolated={isolated}").row
    assert pick(row, "tp fp") == (0, wrong)


@pytest.mark.parametrize(
    ("prices", "tokens", "dollars"),
    [
        ("cache_ttl=0s", 100_000, 0.3 + 40 * 15e-6),
        ("cache_ttl=0s,thinking_tokens=960", 100_000, 0.3 + 0.015),
        ("cache_ttl=0s,reply_tokens=1000", 300_000, 1.8 + 0.0225),
        ("cache_ttl=0s,price_in=1,reply_tokens=0", 300_000, 0.3),
        ("reply_tokens=0", 100_000, 0.375),
        ("reply_tokens=0,cache_ttl=1h", 100_000, 0.6),
    ],
)
def test_a_model_s_list_prices_come_with_their_tiers(prices, tokens, dollars):
    """Anthropic lists $3 and $15, and over 200,000 tokens $6 and $22.50."""
    options = dict(part.split("=") for part in prices.split(","))
    mock = pmsim.agents.Mock(priced_as="claude-sonnet-4-5", prompt_tokens=tokens, **options)
    mock.reset(0)
    assert mock.decide(pmsim.Turn((), now=0)).usage.dollars == pytest.approx(dollars)


def test_a_gate_misses_the_share_of_posts_that_it_is_told_to(live):
    posts = [
        {"at": f"d{n // 24 + 1} {n % 24}:10", "channel": "mail", "cue": "x"} for n in range(480)
    ]
    watch = {"id": "a", "action": "Say so", "cue": "x", "channel": "mail", "rearm": True}
    life = {"days": 20, "on_time": "1h", "channels": {"mail": {}}, "intentions": [watch]}
    policy = "assistant:every=1h,phase=30m,isolated=true,gate=code,gate_miss=0.5,gate_pass=0"
    assert live(life | {"posts": posts}, policy).row["recall"] == pytest.approx(0.5, abs=0.07)


def test_a_compaction_keeps_the_latest_tenth_of_the_context(live):
    histories = []

    class Summing(pmsim.Agent):
        def decide(self, turn):
            histories.append([seen.text for seen in turn.history])
            return pmsim.Decision(text=turn.request and "In short.")

    scenes = [{"at": f"Mon {hour}:00", "text": f"{hour}h " + "word " * 80} for hour in range(24)]
    live({"days": 1, "scenes": scenes}, "assistant:every=none,cron=true,context=2400", Summing)
    _, *kept = next(one for one in histories if one and "In short." in one[0])
    assert [text.split()[3] for text in kept if "word" in text] == ["18h", "19h"]  # 110 tokens each
