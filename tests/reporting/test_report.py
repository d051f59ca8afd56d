import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

import pmsim

MARKUP = "</td><script>document.title='ran'</script><img src=x> $^ & é"
# Run inside a copy of the page, once its images have loaded.
INSPECTOR = """<script>onload = () => { document.body.dataset.found = JSON.stringify({
  title: document.title,
  scripts: document.scripts.length,
  widths: [...document.images].map(image => image.naturalWidth),
  cells: [...document.querySelectorAll("td")].map(cell => cell.textContent),
  fetched: performance.getEntriesByType("resource").length,
}) }</script>"""


@pytest.fixture
def page():
    workload = {
        "days": 1,
        "channels": {MARKUP: {}},
        "intentions": [{"id": MARKUP, "action": MARKUP, "cue": "x", "channel": MARKUP}],
        "posts": [{"at": "Mon 12:00", "channel": MARKUP, "cue": "x", "text": MARKUP}],
    }
    study = {
        "name": MARKUP,
        "arms": {"plain": "heartbeat", MARKUP: "oracle"},
        "workloads": "w.yaml",
        "vary": {"agent.profile": ["weak", "strong"]},
        "seeds": 10,
        "baseline": "plain",
    }
    Path("w.yaml").write_text(yaml.safe_dump(workload))
    Path("e.yaml").write_text(yaml.safe_dump(study))
    pmsim.experiment("e.yaml", out="out")
    return pmsim.report("out", seed=3)


def test_the_page_leads_with_the_answer_and_its_plots_are_saved(page):
    text = page.read_text(encoding="utf-8")
    answer = html.unescape(re.search('id="answer">(.*)</p>', text)[1])
    assert answer.startswith(f"{MARKUP} does best against plain: it differs by +")
    headings = re.findall("<h2>(.*)</h2>", text)
    assert ", ".join(headings) == (
        "Paired differences, Means, Sweep, Front, Slices, Causes of misses, Timeline"
    )
    assert [len(list(Path("out/report-plots").glob(f"*.{k}"))) for k in ("svg", "png")] == [5, 5]


@pytest.mark.slow
def test_in_a_browser_markup_stays_text_and_nothing_is_fetched(page):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no browser: install chromium")
    # The page's policy forbids scripts. Without it, this tests the escaping alone.
    text, removed = re.subn("<meta http-equiv.*", "", page.read_text(encoding="utf-8"))
    Path("copy.html").write_text(text + INSPECTOR, encoding="utf-8")
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--user-data-dir=profile",
        "--dump-dom",
    ]
    dom = subprocess.check_output([chromium, *flags, Path("copy.html").resolve()], timeout=120)
    found = json.loads(html.unescape(re.search('data-found="(.*?)"', dom.decode())[1]))
    assert (removed, found["scripts"], found["fetched"]) == (1, 1, 0)
    assert found["title"] == f"{MARKUP} · pmsim"
    assert MARKUP in found["cells"]
    assert len(found["widths"]) == 5 and all(found["widths"])


def test_a_difference_within_noise_is_not_called_a_win():
    pmsim.compare("heartbeat", "heartbeat:every=31m", workload="week:days=1", seeds=4, out="out")
    assert "No arm clearly beats heartbeat" in pmsim.report("out").read_text(encoding="utf-8")
