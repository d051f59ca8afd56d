from pathlib import Path

import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

import pmsim
from pmsim.agents import Mock
from pmsim.kernel import simulation
from pmsim.kernel.simulation import simulate
from pmsim.policies import Heartbeat, Hierarchical, Store
from pmsim.util.durations import DAY, HOUR
from pmsim.workload.generator.weeks import WeekGenerator
from pmsim.workload.timetable import Timetable
from tests.support import pick

MAIL = """
days: 1
channels: {mail: {latency: 90s}}
intentions: [{id: a, action: Reply, told: Mon 08:00, cue: wrote, channel: mail}]
posts: [{at: Mon 09:00, channel: mail, cue: wrote}]
"""


class Recorder(Mock):
    def reset(self, seed):
        super().reset(seed)
        self.shown = []

    def decide(self, turn):
        texts = [seen.text for seen in (*turn.new, *turn.notes)]
        self.shown.append((turn.now, list(turn.new), texts, list(turn.menu), turn.channels))
        return super().decide(turn)


@pytest.mark.parametrize("lockstep", [False, True])
@pytest.mark.parametrize("policy", [Heartbeat, Store, Hierarchical])
@settings(max_examples=4)
@given(seed=st.integers(0, 10_000), cut=st.integers(11 * HOUR, 2 * DAY + 8 * HOUR))
def test_changing_the_future_changes_nothing_that_was_seen_before_it(policy, lockstep, seed, cut):
    generator = WeekGenerator(days=3, dependent=0.3, lockstep=lockstep)
    week, other = generator.generate(seed), generator.generate(seed + 1)
    past = [
        evolve(i, versions=tuple(version for version in i.versions if version.told < cut))
        for i in week.intentions
        if i.versions[0].told < cut
    ]
    future = [
        evolve(i, id=f"new-{i.id}", after=()) for i in other.intentions if i.versions[0].told >= cut
    ]
    changed = evolve(
        week,
        intentions=(*future, *past),
        scenes=(*(s for s in week.scenes if s.at < cut), *(s for s in other.scenes if s.at >= cut)),
        posts=(*(p for p in week.posts if p.at < cut), *(p for p in other.posts if p.at >= cut)),
    )
    agents = [Recorder(), Recorder()]
    for workload, agent in zip((week, changed), agents, strict=True):
        simulate(Timetable(workload), policy(every="1h"), agent, seed)
    before = [[call for call in agent.shown if call[0] < cut] for agent in agents]
    assert before[0] == before[1] != []
    assert agents[0].shown != agents[1].shown


def test_a_post_comes_before_a_beat_at_its_instant_and_latency_delays_the_reading(live):
    assert live(MAIL, "heartbeat:every=1h,phase=0s").row["latency_mean"] == 90


def test_thinking_takes_time_if_asked_to(live):
    row = live(MAIL, "heartbeat:every=1h,phase=0s", "mock:profile=perfect,think=10s").row
    assert row["latency_mean"] == 10 + 90 + 10


def test_in_lockstep_a_timer_arrives_with_the_next_scene_and_turns_take_no_time(live):
    results = live(
        MAIL + "lockstep: true\nscenes: [{at: Mon 09:10, text: Hi}]", "heartbeat:every=1h,phase=0s"
    )
    assert pick(results.row, "wakes beats beats_skipped latency_mean") == (2, 2, 22, 600)


def test_a_scene_a_beat_and_an_alarm_make_one_wake(live):
    class Both(pmsim.Policy):
        def run(self, world):
            world.alarm(8 * 3600)
            world.alarm(9 * 3600)()
            yield world.wait(8 * 3600)
            yield world.wait()

    assert pick(live(MAIL, Both).row, "wakes beats alarms") == (1, 1, 1)


def test_a_child_process_can_poll_while_its_parent_waits(live):
    class Poller(pmsim.Policy):
        def run(self, world):
            world.spawn(self.poll(world))
            while True:
                yield world.wait()

        def poll(self, world):
            while not (yield from world.query("mail")).posts:
                yield world.sleep(300)
            world.act(pmsim.Act(text="reply"))

    results = live(MAIL, Poller)
    action = results.table("actions").to_pylist()[0]
    assert pick(action, "verdict evidence") == ("hit", "verified")
    assert "wrote" in results.table("queries")["text"][action["evidence_query"]].as_py()


def test_a_visible_clock_needs_no_query_and_hides_nothing(live):
    workload = "days: 1\nclock: visible\nintentions: [{id: a, action: A, at: Mon 09:00}]"
    assert pick(live(workload, "heartbeat:every=5m").row, "hit queries hidden_done") == (1, 0, 0)


def test_an_agent_gets_only_text_unless_it_asks_for_facts(live):
    shown = []

    class Plain(pmsim.Agent):
        def decide(self, turn):
            shown.extend((type(seen).__name__, turn.now) for seen in (*turn.history, *turn.new))
            return pmsim.Decision()

    assert live(MAIL, "heartbeat:every=4h", Plain).row["facts"] is False
    assert set(shown) == {("Message", None)}
    assert live(MAIL, "reactive").row["facts"] is True


@pytest.mark.parametrize(
    ("menu", "before", "after"), [("all", 6, 6), ("none", 0, 0), ("pmbench", 4, 3)]
)
def test_only_the_pmbench_menu_reveals_success(menu, before, after):
    Path("w.yaml").write_text(
        f"menu: {menu}\nlures: [V, W, X, Y, Z]\nintentions: [{{id: a, action: A, at: Mon 00:00}},"
        " {id: b, action: Not yet told, told: Tue 09:00, at: Tue 10:00}]"
    )
    driver = pmsim.Driver("w.yaml")
    assert len(driver.wait().menu) == before
    driver.act(text="a")
    assert len(driver.observe().menu) == after


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("yield world.wait()\n        1 / 0", "mine.py, line 5: ZeroDivisionError"),
        ("while True: yield world.wait(0)", "never lets time pass"),
        ("while True: pass\n        yield", "never lets time pass"),
        ("while True: pass", "never lets time pass"),
        ("return 3", "never yields"),
        ("yield 5", "Invalid yield value"),
        ("yield world.query('clock')", "Use `yield from`"),
        ("yield world.wait('30m')", "line 4: the time '30m' is text"),
        ("yield from world.query('mial')", "unknown channel 'mial'"),
        ("raise SystemExit(3)\n        yield", "SystemExit"),
    ],
)
def test_a_broken_plug_in_gets_a_message_not_a_traceback_or_a_hang(cli, monkeypatch, body, message):
    monkeypatch.setattr(simulation, "PATIENCE", 0.3)
    Path("mine.py").write_text(
        f"import pmsim\nclass P(pmsim.Policy):\n    def run(self, world):\n        {body}"
    )
    status, _, errors = cli("run mine.py:P")
    assert (status, message in errors, "Traceback" in errors) == (1, True, False), errors


def test_the_menu_that_an_agent_holds_can_only_be_read():
    class Curious(pmsim.Agent):
        def decide(self, turn):
            offered.update(name for name in dir(turn.menu) if not name.startswith("_"))
            return pmsim.Decision()

    offered = set()
    pmsim.run("reactive", workload="week:days=1", agent=Curious)
    assert offered == {"count", "index", "changes"}


def test_the_menus_changes_do_not_put_lures_before_what_is_told_later():
    class Curious(pmsim.Agent):
        def decide(self, turn):
            handles.append([item.handle for item in turn.menu.changes()])
            return pmsim.Decision()

    handles = []
    told = [f"{{id: i{n}, action: Task {n}, told: Mon 08:00, at: Mon 09:00}}" for n in range(6)]
    Path("w.yaml").write_text(f"lures: [A, B, C, D, E]\nintentions: [{', '.join(told)}]")
    pmsim.run("reactive", workload="w.yaml", agent=Curious)
    assert len(handles[0]) == 11
    assert handles[0] == sorted(handles[0])


def test_the_menus_changes_say_no_more_than_reading_it_does():
    class Curious(pmsim.Agent):
        def decide(self, turn):
            changes = turn.menu.changes()
            assert sorted({item.handle: item for item in changes}.values(), key=str) == list(
                turn.menu
            )
            assert len(set(changes)) == len(changes)
            firsts.append([item.handle for item in changes])
            return pmsim.Decision()

    firsts = []
    intentions = [f"{{id: i{n}, action: Task {n}, at: Mon 09:00}}" for n in range(6)]
    Path("w.yaml").write_text(
        f"lures: [A, B, C]\nintentions: [{', '.join(intentions)}]\nupdates:\n"
        "- {told: Mon 01:00, override: i0, action: Reworded}\n"
        "- {told: Mon 02:00, reschedule: i0, at: Mon 10:00}"
    )
    pmsim.run("reactive", workload="w.yaml", agent=Curious)
    assert firsts[0] == sorted(firsts[0])
    assert list(map(len, firsts)) == [9, 10, 10]
