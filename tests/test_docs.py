"""Every example in the manual runs and prints what its page shows, and every content file runs.

After an intended change, write the shown output again: python -m tests.test_docs [PAGE ...]
"""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from difflib import SequenceMatcher
from io import StringIO
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pytest

import pmsim
from pmsim.agents.mock.panel import members
from pmsim.cli import call
from tests.support import ROOT, ModelServer

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
SHOWN_IN_FULL = {"README.md", "tutorial.md"}
"""On these pages, an example that shows no output must print none."""
SLOW = {
    *("README.md", "tutorial.md", "scheduling.md", "experiments.md", "diagnosis.md"),
    *("evidence.md", "mock.md", "benchmark.md", "policies.md", "pmbench.md", "pmbench.yaml"),
    "assistant.md",
}
"""The pages and experiment files that take more than about four seconds to run."""

BLOCK = re.compile(
    r"^```(?P<kind>console|python|yaml|json|csv)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<shown>.*?)^```)?",
    re.M | re.S,
)
COMMAND = re.compile(r"^\$ (?P<code>(?:.*\\\n)*.*)\n(?P<shown>(?:(?!\$ ).*\n)*)", re.M)
ENDPOINT = re.compile(r"https?://[\w.:/]+/v1")
FILES = {"json": "log.jsonl", "csv": "counts.csv"}  # a YAML block names its own
OMITTED = "...\n"
OMISSION = re.compile(r"^\.\.\.\n", re.M)


class Example(NamedTuple):
    kind: str
    code: str
    shown: str  # the output that the page shows, if any
    span: tuple[int, int]  # where in the page that output stands


def examples(text):
    """Each command, Python block and file of a page, in order."""
    for block in BLOCK.finditer(text):
        is_console = block["kind"] == "console"
        for found in COMMAND.finditer(text, *block.span("code")) if is_console else [block]:
            yield Example(block["kind"], found["code"], found["shown"] or "", found.span("shown"))


def run_command(line, shorten):
    if "synthetic_week_v9.json" in line and not Path("synthetic_week_v9.json").exists():
        return
    if shorten:
        line = re.sub(r"(experiment .*--seeds) \d+", r"\1 1", line)
        if line.startswith("pmsim calibrate"):
            line += " --seeds 2"
    program, *arguments = shlex.split(line.replace("\\\n", ""))
    assert (program, call(arguments)) == ("pmsim", 0), line


def run_example(example, endpoint, shorten):
    """What it prints on stdout. With `shorten`, the largest studies get fewer seeds and mocks."""
    code = ENDPOINT.sub(endpoint, example.code)
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(StringIO()) as stdout:
        patch.setenv("OPENAI_API_KEY", "sk-test-0123456789")
        patch.setattr("builtins.input", lambda prompt: "quit")
        if shorten:
            patch.setattr("pmsim.study.plan.DEFAULT_SEEDS", 2)
            patch.setattr("pmsim.api.dry_run._DRY_SEEDS", 1)
            patch.setattr("pmsim.study.plan.members", lambda: dict(islice(members().items(), 3)))
        if example.kind == "console":
            run_command(code, shorten)
        elif example.kind == "python":
            exec(code, {"__name__": "example"})
        else:
            Path(FILES.get(example.kind) or code.split()[2]).write_text(code)
    printed = stdout.getvalue().rstrip("\n")
    return f"{printed}\n" if printed else ""


def run_page(page):
    """Run a page in the current folder. Yields each example that is compared, with its output.

    Those run with their real seeds. Every endpoint becomes a server on loopback.
    """
    for folder in ("policies", "workloads", "experiments"):
        shutil.copytree(ROOT / folder, folder)
    if released := os.environ.get("PMSIM_PMBENCH_DIR"):
        shutil.copytree(released, ".", dirs_exist_ok=True, copy_function=shutil.copyfile)
    with ModelServer() as server:
        for example in examples(page.read_text("utf-8")):
            compared = bool(example.shown) or page.name in SHOWN_IN_FULL
            printed = run_example(example, server.url, shorten=not compared)
            if compared:
                yield example, printed


def agrees(shown, printed):
    """Whether they are the same, where a line of `...` stands for one or more lines."""
    pattern = r"(?:.*\n)+".join(map(re.escape, OMISSION.split(shown)))
    return re.fullmatch(pattern, printed) is not None


def refreshed(shown, printed):
    """What the page should show. Each stretch between omissions becomes its closest match."""
    if agrees(shown, printed):
        return shown
    lines, start, stretches = printed.splitlines(keepends=True), 0, []
    for old in OMISSION.split(shown):
        size = old.count("\n")
        candidates = {at: "".join(lines[at : at + size]) for at in range(start, len(lines) + 1)}
        best = max(candidates, key=lambda at: likeness(old, candidates[at]))
        stretches.append(candidates[best])
        start = min(best + size, len(lines))
    abridged = OMITTED.join(stretches)
    return abridged if agrees(abridged, printed) else printed


def likeness(one, other):
    return SequenceMatcher(None, one.split(), other.split(), autojunk=False).ratio()


def check_page(page):
    for example, printed in run_page(page):
        assert agrees(example.shown, printed), (
            f"{page.name} shows\n{example.shown}\nbut `{example.code}` prints\n{printed}\n"
            "If that is intended, run: python -m tests.test_docs"
        )


def refresh_page(page):
    text = page.read_text("utf-8")
    with TemporaryDirectory() as folder, chdir(folder):
        outputs = list(run_page(page))
    for example, printed in reversed(outputs):
        start, end = example.span
        if start >= 0:
            text = text[:start] + refreshed(example.shown, printed) + text[end:]
    page.write_text(text, "utf-8")


def names(paths, slow=()):
    return [
        pytest.param(path, id=path.name, marks=[pytest.mark.slow] if path.name in slow else [])
        for path in paths
    ]


@pytest.mark.parametrize(
    "page", names([page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], SLOW)
)
def test_the_examples_run_and_print_what_is_shown(page):
    check_page(page)


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("a 1\nb 2\nc 3\n", True),
        ("a 1\n...\n", True),
        ("...\nb 2\n...\n", True),
        ("a 1\nb 9\nc 3\n", False),
        ("a 1\nb 2\n", False),
        ("a 1\nb 2\nc 3\n...\n", False),
        ("...\n2\n...\n", False),
        ("...\nb 2\n...\na 1\n", False),
        ("a .\n...\n", False),
        ("", False),
    ],
)
def test_shown_output_may_differ_only_by_marked_omissions(shown, expected):
    assert agrees(shown, "a 1\nb 2\nc 3\n") == expected


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        (
            "```console\n$ pmsim validate \\\n    workloads/refill.yaml\n"
            "workloads/refill.yaml: ok; perfect play scores 1 on {} occurrences\n```\n",
            4,
            5,
        ),
        (
            "```python\nfor n in range(5):\n    print('row', n, 'is', n * n)\n```\n\n"
            "```text\n...\nrow 3 is {}\n...\n```\n",
            9,
            8,
        ),
    ],
    ids=["console", "python"],
)
def test_a_wrong_figure_fails_and_a_refresh_corrects_it(text, right, wrong, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(text.format(wrong))
    with pytest.raises(AssertionError, match="If that is intended"):
        check_page(page)
    refresh_page(page)
    assert page.read_text() == text.format(right)


@pytest.mark.parametrize("page", names(PAGES))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub("[.,'`]", "", one).replace(" ", "-") for one in headings]


def test_the_reference_is_up_to_date():
    written = runpy.run_path(ROOT / "docs/reference.py")["page"]()
    assert written == (ROOT / "docs/reference.md").read_text("utf-8")


@pytest.mark.parametrize(
    "path", names(sorted({*ROOT.glob("policies/*.*")} - {*ROOT.glob("policies/*_memory.py")}))
)
def test_each_policy_file_runs(path):
    text = path.read_text("utf-8")
    name = ":".join([str(path), *re.findall(r"^class (\w+)\(pmsim", text, re.M)])
    parts = ("heartbeat", name) if re.search("^agent:|pmsim.Agent", text, re.M) else (name, "mock")
    assert pmsim.run(parts[0], agent=parts[1], workload="week:days=2").row["tp"] > 0


@pytest.mark.parametrize("path", names(sorted(ROOT.glob("workloads/*.yaml"))))
def test_each_workload_file_can_be_solved(path):
    found = pmsim.validate(path)
    assert (found.set_f1, found.problems) == (1, ())


STUDIES = sorted(path for path in ROOT.glob("experiments/*.yaml") if path.stem != "multi-week")
"""The long one that is left out is run by its page."""


@pytest.mark.parametrize("path", names(STUDIES, SLOW))
def test_each_experiment_file_runs(path):
    assert pmsim.experiment(path, seeds=1).complete


@pytest.mark.slow
def test_the_benchmark_runs():
    command = [sys.executable, ROOT / "experiments/benchmark.py", "--quick"]
    assert "baselines" in subprocess.check_output(command, text=True)


@pytest.mark.slow
def test_the_search_is_measured_against_its_grid(capsys):
    compare = runpy.run_path(ROOT / "experiments/search_quality.py")["compare"]
    compare.__globals__.update(DAYS=2, SEEDS=2)
    compare(2, ".")
    _, _, grid, search, *_ = capsys.readouterr().out.strip("| ").split(" | ")
    assert int(search) < int(grid) / 5


if __name__ == "__main__":
    showing = [p for p in PAGES if any(one.shown for one in examples(p.read_text("utf-8")))]
    for page in [Path(name).resolve() for name in sys.argv[1:]] or showing:
        print(page.name)
        refresh_page(page)
