import json
import shutil
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pmsim
from tests.support import ROOT

SAMPLE = ROOT / "tests/samples/results-1"
TEXT = (SAMPLE / "manifest.json").read_text()
STUDY, POLICY = ("studies", 0), ("specs", "b17afdd1ac1b1c4b")
CELL = (*STUDY, "cells", 0)
GONE = object()
ODD = [GONE, None, True, -1, 0, 1.5, 10**12, 2**70, "", "3", "../x", [], [1], {}, {"a": "b"}]


def places(value, path=()):
    if isinstance(value, dict | list) and path[-1:] != ("options",):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def damage(path, value):
    shutil.rmtree("out", ignore_errors=True)
    shutil.copytree(SAMPLE, "out")
    manifest = json.loads(TEXT)
    holder = reduce(getitem, path[:-1], manifest)
    if value is GONE:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    Path("out/manifest.json").write_text(json.dumps(manifest))


def extend():
    return pmsim.run("idle", workload="week:days=1", out="out")


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("studies",), []),
        (("libraries",), []),
        (("detail",), "runs"),
        (("columns",), {"seed": "string"}),
        (("files", "wakes/part-8fdfb4c3442e44d3.parquet"), GONE),
        ((*STUDY, "repeats"), "1"),
        ((*STUDY, "repeats"), 0),
        ((*STUDY, "metric"), "luck"),
        ((*STUDY, "notes"), "text"),
        ((*STUDY, "cells"), []),
        ((*STUDY, "seeds"), [["0", "0"]]),
        ((*STUDY, "seeds"), [[5, 1]]),
        ((*STUDY, "seeds"), [[0, 10**12]]),
        ((*CELL, "arm"), 7),
        ((*CELL, "setting"), {"every": "1h"}),
        ((*CELL, "policy", "id"), "missing"),
        ((*POLICY, "agents"), {"every": "missing"}),
    ],
)
def test_a_damaged_manifest_is_refused_by_readers_and_writers(path, value):
    damage(path, value)
    for use in (lambda: pmsim.load_results("out"), extend):
        with pytest.raises(pmsim.InputError, match=r"manifest\.json: is damaged \("):
            use()


def test_a_column_that_the_files_lack_is_named_as_the_manifests_fault():
    damage(("columns",), {"every": "int64"})
    for use in (lambda: pmsim.load_results("out").runs, extend):
        with pytest.raises(pmsim.InputError, match="not those of the manifest"):
            use()


def test_a_missing_input_is_named():
    damage((*POLICY, "sha256"), "0" * 64)
    with pytest.raises(pmsim.InputError, match="lacks inputs/0000"):
        pmsim.diagnose("out")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pmsim.util.errors.InputWarning")
@settings(max_examples=500)
@given(st.sampled_from(list(places(json.loads(TEXT)))), st.sampled_from(ODD))
def test_no_damage_to_one_value_gives_a_traceback(path, value):
    damage(path, value)
    with suppress(pmsim.InputError):
        results = pmsim.load_results("out")
        results.summary(), results.comparisons(), results.notes, results.complete, results.runs
        pmsim.diagnose(results)
    with suppress(pmsim.InputError):
        extend()
