import csv
import json
from importlib import import_module
from pathlib import Path

import nbclient
import nbformat
import pytest
import yaml

import pmsim
from pmsim.results.labels import Labels

URL = "base_url=https://models.example.org/v1,price_in=1,price_out=2"


def test_labels_keep_what_tells_names_apart():
    names = [
        f"store with llm:model=big,{URL}",
        f"store with llm:model=small,{URL},temperature=0",
        f"store with llm:model=small,{URL},temperature=1",
        f"mine.py:A:model=big,{URL}",
        "heartbeat:every=15m,history=2h,max_queries=3,active=08:00-20:00",
    ]
    assert list(map(Labels(names), names)) == [
        "store with big",
        "store with small (temperature=0)",
        "store with small (temperature=1)",
        "mine.py:A on big",
        "heartbeat:every=15m,history=2h,max_queries=3,active=08:00-20:00",
    ]


@pytest.mark.slow
def test_a_grid_sets_each_policy_against_its_own_models_baseline(server, cli):
    agents = {"mock:profile=weak": "mock:profile=weak", server.agent: "test"}
    grid = {"policies": ["reactive", "store"], "agents": list(agents)}
    study = {"grid": grid, "workloads": "week:days=1", "seeds": 3}
    Path("e.yaml").write_text(yaml.safe_dump(study))
    _, out, _ = cli("experiment e.yaml --out out --export-grid grid.csv")
    assert server.url not in out.partition("Figures are from")[0]
    assert any(server.url in arm for arm in pmsim.load_results("out").runs["arm"].to_pylist())
    _, store = csv.DictReader(Path("grid.csv").read_text(encoding="utf-8-sig").splitlines())
    for agent, label in agents.items():
        alone = pmsim.compare("reactive", "store", agent=agent, workload="week:days=1", seeds=3)
        (row,) = alone.comparisons()
        assert float(store[f"{label} difference"]) == pytest.approx(row["difference"])


def test_html_keeps_text_as_text():
    table = pmsim.Table("<b>", [{"<i>": "<script>"}], ["<i>"])
    assert "&lt;script&gt;" in table._repr_html_() and "<i>" not in table._repr_html_()


def test_importing_a_kernel_does_not_make_a_script_a_notebook(capsys):
    import_module("ipykernel")
    pmsim.compare("reactive", "store", workload="week:days=1", seeds=2)
    assert capsys.readouterr().out == ""


@pytest.mark.slow
def test_a_notebook_shows_progress_and_tables():
    cell = nbformat.v4.new_code_cell("import pmsim\npmsim.compare('reactive', 'store', seeds=2)")
    nbclient.execute(nbformat.v4.new_notebook(cells=[cell]), kernel_name="python3")
    shown = json.dumps([output.get("data", {}).get("text/html") for output in cell.outputs])
    assert "4/4 runs" in shown and "<th>difference</th>" in shown
