"""How good `tune`'s search of designs is: python experiments/search_quality.py [LIVES]

Each life is drawn from its number. The grid is every design that the search may try, in each of
its variants, on all of the search's seeds.
"""

import random
import sys
import tempfile
from pathlib import Path

import yaml

import pmsim
from pmsim.adviser.tuning.agents import perfect_by_default
from pmsim.adviser.tuning.designs import Designs
from pmsim.adviser.tuning.question import Owner
from pmsim.adviser.tuning.requirements import Requirement
from pmsim.adviser.tuning.rounds import Rounds
from pmsim.api.studies import short_study
from pmsim.study.plan import Study

DAYS, SEEDS = 14, 8
WINDOWS = ["5m", "15m", "30m", "1h", "3h"]


def life(draw):
    """Daily and single reminders, some mail to watch, some chat, and a host that may be busy."""

    def clock(first, last):
        return f"{draw.randint(first, last):02}:{draw.randrange(0, 60, 5):02}"

    timed = [{"at": clock(6, 22), "daily": True} for _ in range(draw.randint(1, 6))]
    timed += [{"at": f"d{draw.randint(2, DAYS)} {clock(0, 22)}"} for _ in range(draw.randint(0, 4))]
    intentions = [{**when, "on_time": draw.choice(WINDOWS)} for when in timed]
    posts = [{"rate": f"{draw.randint(5, 40)}/day", "channel": "mail", "text": "A newsletter."}]
    for cue in ("boss", "client", "school")[: draw.randint(1, 3)]:
        window = draw.choice(WINDOWS[1:])
        intentions.append({"cue": cue, "channel": "mail", "rearm": True, "on_time": window})
        hours = draw.choice(["09:00-18:00", "07:00-22:00", "00:00-24:00"])
        rate = f"{draw.randint(1, 3)}/day"
        posts.append({"rate": rate, "within": hours, "channel": "mail", "cue": cue})
    chat = "word " * draw.choice([10, 100, 400])
    busy = [{"rate": "3/day", "within": "09:00-18:00", "for": "10m"}] * draw.randint(0, 1)
    return {
        "start": "2027-01-04",
        "timezone": "UTC",
        "days": DAYS,
        "channels": {"mail": {}},
        "intentions": [{"id": f"r{n}", "action": f"Do {n}", **i} for n, i in enumerate(intentions)],
        "posts": posts,
        "scenes": [{"rate": f"{draw.randint(1, 15)}/day", "within": "08:00-22:00", "text": chat}],
        "host": {"busy": busy},
    }


def prices(draw):
    cache = draw.choice(["0s", "5m,cache_write=1.25", "1h,cache_write=2"])
    size = draw.choice([5_000, 15_000, 40_000])
    return f"mock:prompt_tokens={size},price_in=3,price_out=15,cache_ttl={cache}"


def whole_grid(path, agent, require):
    """Every design's trial, by its name."""
    planned = short_study(["assistant"], path, agent, {}, SEEDS)
    study = Study(tuple(map(perfect_by_default, planned.cells)), planned.seeds)
    needs = [Requirement.parse(require)]
    designs = Designs(study, needs, Owner(host="openclaw"))
    lines = (line for variant, _ in designs.variants() for line in designs.lines(variant))
    settings = list({design.name: design for line in lines for design in line}.values())
    trials = Rounds(study, needs, "dollars", {}).measure(settings, study.seeds)
    return {trial.setting.name: trial for trial in trials}


def compare(number, folder):
    draw, path = random.Random(number), Path(folder, f"life-{number}.yaml")
    path.write_text(yaml.safe_dump(life(draw)))
    agent, require = prices(draw), f"recall>={draw.choice([0.9, 0.95, 0.99])}"
    found = pmsim.tune(workload=path, agent=agent, require=require, seeds=SEEDS, host="openclaw")
    grid = whole_grid(path, agent, require)
    runs = sum(row["n"] for row in (*found.front, *found.confirmation))
    cheapest = min(trial.row["dollars"] for trial in grid.values() if trial.qualifies)
    first = found.confirmation.rows[0]["setting"]
    final = found.confirmation.rows[-1]["setting"]
    extra = [f"{grid[name].row['dollars'] / cheapest - 1:+.1%}" for name in (first, final)]
    share = f"{runs / (len(grid) * SEEDS):.1%}"
    cells = [number, f"`{require}`", len(grid) * SEEDS, runs, share, f"{cheapest:.2f}", *extra]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    print("| Life | Asked | Grid's runs | Search's runs | Share | Grid's $ | First pick | Final |")
    print("|--:|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary:
        for each in range(int(sys.argv[1]) if sys.argv[1:] else 10):
            compare(each, temporary)
