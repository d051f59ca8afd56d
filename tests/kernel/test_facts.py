"""A policy gets text, unless it declares `facts`."""

import pytest

import pmsim
from tests.support import PERFECT

GIVING = """
days: 1
channels: {mail: {}, phone: {push: true}, fuel: {kind: gauge}}
intentions: [{id: a, action: Pay, told: Mon 08:00, cue: invoice, channel: mail}]
scenes: [{at: Mon 09:00, text: Coffee., cues: hidden}]
posts:
  - {at: Mon 08:30, channel: mail, cue: invoice, text: A bill.}
  - {at: Mon 08:30, channel: fuel, value: 7, text: Low.}
  - {at: Mon 09:00, channel: phone, cue: hidden, text: A call.}
"""
PEEKS = [
    lambda wake, post: wake.scenes[0].cues,
    lambda wake, post: wake.scenes[0].instructions,
    lambda wake, post: wake.scenes[0].unbriefed.instructions,
    lambda wake, post: wake.observations[0].gives,
    lambda wake, post: wake.pushed[0].posts[0].cue,
    lambda wake, post: post.cue,
    lambda wake, post: post.gives,
]


def peeking(peek, facts=False):
    class Peeker(pmsim.Policy):
        def run(self, world):
            chat = pmsim.Conversation(world)
            while not (wake := (yield world.wait())).pushed:
                yield from chat.turn(wake)
            peek(wake, (yield from world.query("mail")).posts[0])

    Peeker.facts = facts
    return Peeker


@pytest.mark.parametrize("peek", PEEKS)
def test_a_fact_is_withheld_unless_the_policy_is_marked(peek, live):
    marked = live(GIVING, peeking(peek, facts=True))
    assert (marked.row["mark"], marked.row["facts"]) == ("facts", True)
    assert "read typed facts" in marked.summary().source
    row = pmsim.run(peeking(peek), workload="w.yaml").row
    assert row["status"] == "failed" and "set facts = True" in row["error"]


def test_text_has_a_post_s_time_and_number_and_printing_shows_no_fact(live):
    seen = []

    class Reader(pmsim.Policy):
        def run(self, world):
            while not (wake := (yield world.wait())).pushed:
                seen.append(repr(wake))
            (post,) = (yield from world.query("fuel")).posts
            seen.extend([repr(wake), (post.at, post.value)])

    assert live(GIVING, Reader).row["mark"] is None
    assert seen[-1] == (30_600, 7)
    assert "hidden" not in str(seen) and "invoice" not in str(seen)


@pytest.mark.parametrize(
    ("policy", "mark"),
    [
        ("store:every=5m", None),
        ("adaptive", None),
        ("assistant:every=5m", None),
        ("assistant:every=5m,gate=code,gate_miss=0,gate_pass=0", "facts"),
        (pmsim.policies.Spam, "facts"),
    ],
)
def test_built_in_policies_keep_the_same_rule(policy, mark, live):
    assert live(GIVING, policy, PERFECT).row["mark"] == mark


def test_a_card_says_that_its_policy_read_facts():
    assert "read typed facts" in pmsim.bench("spam", quick=True).card.source
