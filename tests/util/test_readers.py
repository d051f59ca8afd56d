"""Every reader takes files as people save them, and refuses the rest with a message."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pmsim
from pmsim.study.experiment import read_experiment
from pmsim.util.files import read_text
from tests.support import ROOT

SAMPLES = ROOT / "tests/samples"
READERS = {
    "workload-1.yaml": lambda path: pmsim.generate(path),
    "experiment-1.yaml": lambda path: [cell.id for cell in read_experiment(path).cells],
    "log-1.jsonl": lambda path: pmsim.score(SAMPLES / "workload-1.yaml", path).rows[0] | {"log": 0},
    "pmbench-week.json": lambda path: pmsim.generate(path),
    "pmbench-log.jsonl": lambda path: pmsim.score(SAMPLES / "pmbench-week.json", path).rows[0][
        "official"
    ],
}
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 with no bom": lambda text: text.encode("utf-16-le"),
    "big-endian utf-16 with no bom": lambda text: text.encode("utf-16-be"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "decomposed accents": lambda text: text.replace("é", "e\u0301").encode(),
    "spoken": lambda text: (
        text.replace("Mon 09", "monday 9")
        .replace("21:00", "9:00 pm")
        .replace("30m", "30 min")
        .encode()
    ),
    "upper-case keys": lambda text: re.sub(
        r'\b(at|days|id|seeds|day)(?="?:)', lambda m: m[0].upper(), text
    ).encode(),
}


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(name, way):
    Path(name).write_bytes(SAVED[way]((SAMPLES / name).read_text(encoding="utf-8")))
    assert READERS[name](name) == READERS[name](SAMPLES / name)


@pytest.mark.parametrize("name", READERS)
@pytest.mark.filterwarnings("ignore::pmsim.InputWarning")
@pytest.mark.slow
def test_no_damage_gives_a_traceback(name):
    text = (SAMPLES / name).read_text(encoding="utf-8")
    junk = [
        "",
        "null",
        "[]",
        "{}",
        "[[1]]",
        "-1",
        "0",
        "1e99",
        "99999999999",
        "true",
        '"\\ud800"',
        "é\x00",
        "*a",
        '"x"',
        "0s",
    ]
    spots = [match.span() for match in re.finditer(r'"[^"]*"|[\w:./=-]*\w|[][{}]', text)]
    words = [text[start:end] for start, end in spots]
    outcomes = []

    @settings(max_examples=400)
    @given(spot=st.sampled_from(spots), damage=st.sampled_from(junk) | st.sampled_from(words))
    def read_damaged(spot, damage):
        start, end = spot
        Path(name).write_text(text[:start] + damage + text[end:], encoding="utf-8")
        try:
            READERS[name](name)
            outcomes.append("read")
        except pmsim.InputError:
            outcomes.append("refused")

    read_damaged()
    assert 100 < outcomes.count("refused") < len(outcomes)


BOMB = "a: &a [x,x,x,x,x,x,x,x,x]\n" + "".join(
    f"{b}: &{b} [{f'*{a},' * 9}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("days: 1\ndays: 2", "line 2: the key 'days' appears twice"),
        ("days: 1\nDays: 2", "'Days' appears twice"),
        ("days: 1\nintentons: []", "line 2.*Did you mean 'intentions'"),
        ("format: 3\nnew_key: 1", "format 3 is not one that this release reads"),
        ("scenes: [{at: Mon 09:00 CET}]", "line 1, at: .* has a time zone"),
        ("on_time: 15", "no unit"),
        ("days: 4000", "1 to 3660"),
        ("", "is empty"),
        ("```yaml\ndays: 1", "line 1: is not valid YAML near '```yaml'"),
        ("a: " + "[" * 100_000, "limit of 32"),
        (BOMB, "limit of 300,000 values"),
        ("#" * (5 * 1024 * 1024), "limit of 4 MiB"),
        ("scenes: [{rate: 99999/s, text: x}]", "limit of 200,000"),
        (
            "days: 99\nintentions: [{id: a, action: A, at: Mon 00:00, every: 1s}]",
            "limit of 200,000",
        ),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_workload_is_refused_by_name(text, message):
    Path("w.yaml").write_text(text)
    with pytest.raises(pmsim.InputError, match=message):
        pmsim.validate("w.yaml")


def test_a_no_break_space_is_a_space():
    Path("w.yaml").write_text("days:\xa01\nhost:\n\xa0\xa0busy: []", encoding="utf-8")
    assert pmsim.run("idle", workload="w.yaml").row["days"] == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("text", ["", "€5", "a: Frühstück im Café", "a: €5 ½± ÄÖÜ", "a: “x”"])
def test_a_short_text_is_read_in_each_encoding(text, encoding):
    Path("a.txt").write_bytes(f"# {text}".encode(encoding))
    assert read_text("a.txt") == f"# {text}"


def test_any_other_encoding_is_refused():
    Path("w.yaml").write_bytes("days: 1\nname: 会議、十時".encode("shift_jis"))
    with pytest.raises(pmsim.InputError, match="Save it as UTF-8"):
        pmsim.validate("w.yaml")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"at": "Mon 08:00", "act": "a", "act": "b"}', "appears twice"),
        ('{"at": "Mon 08:00", "qeury": "clock"}', "Did you mean 'query'"),
        ('{"at": "Mon 07:00", "act": "a"}', "Sort the log"),
        ('{"format": 2}', "format 2"),
        ("// a comment", "near '// a comment'.*one whole object on each line"),
        ("[" * 100_000, "nesting"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_log_line_is_refused_by_number(line, message):
    Path("l.jsonl").write_text(json.dumps({"at": "Mon 08:00", "act": "a"}) + f"\n\n{line}")
    with pytest.raises(pmsim.InputError, match=f"line 3.*{message}"):
        pmsim.score(SAMPLES / "workload-1.yaml", "l.jsonl")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grid: {policies: [" + "idle," * 6000 + "]}", "line 1, policies: 6,000 names"),
        (
            "arms: {idle}\ndesign: fractional\nvary: {"
            + ",".join(f"k{n}: [1, 2]" for n in range(99))
            + "}",
            "limit of 64",
        ),
        ("arms: {idle}\nworkloads: [week:days=1,hidden=0.5]", "put that in quotes"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_experiment_is_refused_by_name(text, message):
    Path("e.yaml").write_text(text)
    with pytest.raises(pmsim.InputError, match=message):
        pmsim.experiment("e.yaml")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("experiment-1.yaml", "seeds: 2", "seeds: 2\nseeds: 3", "'seeds' appears twice"),
        ("experiment-1.yaml", "seeds: 2", "seds: 2", "Did you mean 'seeds'"),
        ("experiment-1.yaml", "format: 1", "format: 2", "format 2"),
        ("pmbench-week.json", '"id": "s1"', '"id": "s1", "id": "s9"', "'id' appears twice"),
        ("pmbench-week.json", '"cues"', '"ceus"', "Did you mean 'cues'"),
        ("pmbench-week.json", '"11:55"', '"11:55 UTC"', "has a time zone"),
        ("pmbench-week.json", '"scenario_name"', '"format": 2, "scenario_name"', "format 2"),
        ("log-1.jsonl", "21:00", "21:00+01:00", "has a time zone"),
    ],
)
def test_every_reader_refuses_by_name(name, old, new, message):
    text = (SAMPLES / name).read_text(encoding="utf-8")
    Path(name).write_text(text.replace(old, new), encoding="utf-8")
    with pytest.raises(pmsim.InputError, match=f"{name}.*{message}"):
        READERS[name](name)
