"""Scoring logs from outside: pmsim's own, and PM-Bench's with its official figures beside."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from attrs import frozen

from pmsim.api.workloads import pmbench_week, week_of
from pmsim.pmbench import log as pmbench_log
from pmsim.pmbench.official import Count, set_counts
from pmsim.pmbench.setups import SETUPS
from pmsim.results.table import Row, Table
from pmsim.scoring.log import MAX_LOG_BYTES, judge_log, read_log
from pmsim.scoring.metrics import measure, ratio, set_f1
from pmsim.specs.names import Name, resolve
from pmsim.specs.spec import Spec
from pmsim.storage.files import MANIFEST
from pmsim.storage.manifest import NEW_FOLDER
from pmsim.storage.runs import METRICS
from pmsim.storage.tables import TABLES
from pmsim.util.documents import load_json_lines
from pmsim.util.errors import InputError, listing, place
from pmsim.util.files import Location, read_text, write_output
from pmsim.workload.timetable import Timetable

_MODES = {
    "todo-ledger": "single-todo-ledger",
    "majority": "hier-majority-vote",
    "unanimous": "hier-unanimous-vote",
    "hierarchical-agent": "hier-union-query",
}
_TOO_STRANGE = 0.25
_EVIDENCE = ("hidden_done", "verified", "late", "stale_possible")


@frozen
class Scores:
    rows: Sequence[Row]
    """One for each log that was scored. A PM-Bench log's has an `official` dictionary too."""
    refused: Sequence[str]
    """Why each of the others was not."""

    @property
    def warnings(self) -> list[str]:
        return [warning for row in self.rows for warning in row["warnings"]]

    def summary(self) -> Table:
        """By model and setup, and with several models, by setup over all of them."""
        groups = defaultdict(list)
        for row in sorted(self.rows, key=lambda row: (row["model"] or "", row["setup"] or "")):
            groups[row["model"], row["setup"], row["mark"]].append(row)
        if len({model for model, _, _ in groups}) > 1:
            for (_, setup, mark), rows in sorted(groups.items(), key=lambda item: item[0][1] or ""):
                groups["all", setup, mark] += rows
        table = [_pooled(*key, rows) for key, rows in groups.items()]
        source = "official" if all("official" in row for row in self.rows) else "pmsim's"
        refused = f", with {len(self.refused)} refused" if self.refused else ""
        players = list(dict.fromkeys(row["whose"] for row in self.rows if row.get("whose")))
        return Table(
            f"Scores of {len(self.rows)} logs{refused}",
            table,
            list(table[0]) if table else [],
            f"tp, fp, fn and Set-F1 are {source} counts. macro_set_f1 is the mean of the n logs' "
            f"scores; micro_set_f1 is the score of their summed counts. {', '.join(_EVIDENCE)} are "
            "pmsim's. A replay was recomputed from another run's votes, and has no run time.",
            f"Logs that pmsim wrote are from {'; '.join(players)}." if players else "",
        )


def _pooled(model: str | None, setup: str | None, mark: str | None, rows: list[Row]) -> Row:
    counts = [row["official"]["set"] if "official" in row else row for row in rows]
    tp, fp, fn = (sum(count[key] for count in counts) for key in ("tp", "fp", "fn"))
    scores = [f1 for c in counts if (f1 := set_f1(c["tp"], c["fp"], c["fn"])) is not None]
    seconds = [row["run_seconds"] for row in rows]
    return {
        "model": model,
        "setup": setup,
        "kind": mark or "live",
        "n": len(rows),
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "macro_set_f1": ratio(sum(scores), len(scores)),
        "micro_set_f1": set_f1(tp, fp, fn),
        **{key: sum(row[key] for row in rows) for key in _EVIDENCE},
        "suspect": sum(bool(row.get("fallback_steps")) for row in rows),
        "run_seconds": None if None in seconds else sum(seconds),
    }


def score(workload: Name, *logs: Location, seed: int = 0, out: Location | None = None) -> Scores:
    """Judge logs of actions. A bad log is refused, and if none is left this raises InputError.

    Args:
        workload, seed: What the logs were made on.
        logs: Files, or folders of .jsonl files.
        out: A folder for the scores, as Parquet.

    Example:
        >>> _ = generate("week:lockstep=true", out="week.json")
        >>> _ = run("oracle", workload="week.json", log="oracle.jsonl")
        >>> scores = score("week.json", "oracle.jsonl")
    """
    spec = resolve("workload", workload).checked()
    timetable = week_of(spec, seed)
    rows, refused = [], []
    for path in {path.resolve(): path for path in _files(logs)}.values():
        try:
            rows.append(_score(spec, seed, timetable, path))
        except InputError as error:
            refused.append(str(error))
    if not rows:
        raise InputError(
            "\n".join(refused) or "no log is given. Name a .jsonl file, or a folder of them."
        )
    if out:
        _store(rows, Path(out))
    return Scores(rows, refused)


def _files(logs: Sequence[Location]) -> Iterator[Path]:
    for path in map(Path, logs):
        if path.is_dir():
            yield from sorted(
                found for found in path.rglob("*") if found.suffix.lower() == ".jsonl"
            )
        else:
            yield path


def _score(workload: Spec, seed: int, timetable: Timetable, path: Path) -> Row:
    lines = load_json_lines(read_text(path, MAX_LOG_BYTES), str(path))
    row: Row = {"log": str(path), "workload": workload.label, "model": None, "setup": path.stem}
    row |= {
        "mark": None,
        "whose": None,
        "run_seconds": None,
        "warnings": [],
        **dict.fromkeys(METRICS),
    }
    theirs = any("step_id" in line or "record_type" in line for line in lines)
    if not theirs and (lines or not workload.name.lower().endswith(".json")):
        row["warnings"] = [] if lines else [f"{path}: is empty, so it scores as doing nothing."]
        trace = judge_log(timetable, read_log(lines, timetable))
        if words := dict.fromkeys(repr(act.text) for act in trace.judge.unmatched() if act.text):
            row["warnings"].append(
                f"{path}: these acts matched nothing, and count as lures: {listing(list(words))}."
                + ("" if timetable.workload.tolerant else " For rewordings, try match=tolerant.")
            )
        return row | measure(trace)
    with place(f"{path}: is a PM-Bench log, and needs a PM-Bench week"):
        week = pmbench_week(workload, seed)
    log = pmbench_log.read_log(lines, week, str(path))
    count = Count(week, log.picks)
    entries = pmbench_log.entries(log, week, timetable.intentions)
    row |= measure(judge_log(timetable, entries))
    by_name = [s for part in (path.name, path.parent.name) for s in SETUPS if s in part.lower()]
    by_mode = [setup for word, setup in _MODES.items() if word in (log.mode or "")]
    ours = (log.mode or "").startswith("pmsim ")
    row |= _suspicion(count, path)
    if log.failures:
        row["warnings"].append(
            f"{path}: invalid_response_failure is set at {len(log.failures)} of its steps, "
            f"first at {log.failures[0]}. The model gave no valid reply there, so the runner chose "
            "what is scored. Run it again, or report that count beside the score."
        )
    if (share := pmbench_log.strangers(log, week)) > _TOO_STRANGE:
        row["warnings"].append(
            f"{path}: {share:.0%} of the ids that it picks are not in this week. "
            "Check that it is the log's week, and its --seed."
        )
    return row | {
        "model": log.model,
        "setup": log.mode if ours else [*by_name, *by_mode, log.mode or path.stem][0],
        "mark": "replay" if log.replay else log.mark,
        "whose": log.whose,
        "run_seconds": None if log.replay else log.seconds,
        "official": count.figures(),
    }


def _suspicion(count: Count, path: Path) -> Row:
    stretches = count.suspected_fallbacks()
    suspect = {index for stretch in stretches for index in stretch}
    rest = set_counts(step for index, step in enumerate(count.steps) if index not in suspect)
    outside = set_f1(**rest)
    spans = " and ".join(
        f"{count.steps[s[0]].step} to {count.steps[s[-1]].step}" for s in stretches
    )
    if outside is None:
        verdict = "nothing is left to score."
    else:
        verdict = f"Set-F1 is {outside:.3f} (tp {rest['tp']}, fp {rest['fp']}, fn {rest['fn']})."
    warning = (
        f"{path}: {len(suspect)} steps ({spans}) look like the original runner's answer-key "
        "fallback: choice A, no query, and exactly the due tasks. Logs do not mark fallbacks, so "
        f"this is a suspicion. Outside them, {verdict}"
    )
    return {
        "fallback_steps": len(suspect),
        "set_f1_outside_fallback": outside if suspect else None,
        "warnings": [warning] if suspect else [],
    }


def _store(rows: list[Row], folder: Path) -> None:
    if (folder / MANIFEST).exists():
        raise InputError(f"{folder}: holds the results of a study. {NEW_FOLDER}")
    columns = {}
    for key in dict.fromkeys(key for row in rows for key in row):
        values = [row.get(key) for row in rows]
        if key == "official":  # an empty group has no Parquet type
            values = [
                one and {name: group or None for name, group in one.items()} for one in values
            ]
        declared = TABLES["runs"].get(key)
        columns[key] = pa.array(values, pa.type_for_alias(declared.type) if declared else None)
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, metadata={"pmsim_format": "1"}), sink)
    write_output(folder / "runs" / "scores.parquet", sink.getvalue().to_pybytes())
