#!/usr/bin/env python3
"""Score mining on the tidb-prs and quantum-reports data sets, beside keyword rules."""

import argparse
import csv
import gzip
import json
import math
import re
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

Record = dict[str, Any]
# The records to score, and any for `--seeds` and `--tune`.
Fold = dict[str, list[Record]]

# Hashemi, Tahir and Rasheed's list, and the same with two words that suit TiDB.
KEYWORDS = "flaky|flakey|flakiness|intermit|fragile|brittle|non-deterministic test"
MORE_KEYWORDS = KEYWORDS + "|unstable|data race"


def read_tidb(folder: Path) -> list[Record]:
    """The cleaner task: fixes with a known cause against what is no fix of a flake."""
    with gzip.open(folder / "titles.csv.gz", "rt", encoding="utf-8", newline="") as file:
        return [
            {
                "title": row["title"],
                "flaky": row["has_root_cause"] == "1",
                "year": int(row["merged_at"][:4]),
            }
            for row in csv.DictReader(file)
            if row["has_root_cause"] == "1" or row["triage_status"] == "not_flaky_fix"
        ]


def read_quantum(folder: Path) -> list[Record]:
    lines = (folder / "reports.jsonl").read_text(encoding="utf-8").splitlines()
    return [
        {"commit_message": row["commit_message"], "flaky": bool(row["flaky"])}
        for row in map(json.loads, lines)
        if row["commit_message"]
    ]


def describe(answers: list[tuple[bool, bool]]) -> str:
    """MCC, precision and recall, from pairs of what was said and what is true."""
    tp, fp, fn, tn = (
        answers.count((said, true)) for said in (True, False) for true in (True, False)
    )
    spread = math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) or 1
    return f"{(tp * tn - fp * fn) / spread:.3f} ({tp / (tp + fp or 1):.2f}, {tp / (tp + fn):.2f})"


def by_keywords(pattern: str, fold: Fold) -> list[tuple[bool, bool]]:
    return [
        (bool(re.search(pattern, row.get("title") or row["commit_message"], re.I)), row["flaky"])
        for row in fold["scored"]
    ]


def by_evaluate(command: list[str], fold: Fold) -> list[tuple[bool, bool]]:
    with tempfile.TemporaryDirectory() as folder:
        answers = Path(folder, "answers.jsonl")
        arguments = [f"--answers={answers}"]
        for role, records in fold.items():
            path = Path(folder, f"{role}.jsonl")
            path.write_text("".join(json.dumps(record) + "\n" for record in records))
            arguments.append(str(path) if role == "scored" else f"--{role}={path}")
        subprocess.run([*command, *arguments], check=True, stdout=subprocess.DEVNULL)
        rows = map(json.loads, answers.read_text().splitlines())
        return [(row["answers"][0] == "flaky", row["label"] == "flaky") for row in rows]


def read_tasks(datasets: Path) -> dict[str, list[Fold]]:
    tidb = read_tidb(datasets / "tidb-prs")
    quantum = read_quantum(datasets / "quantum-reports")

    def seeded(year: int) -> Fold:
        """The threshold is chosen on the two years before."""
        return {
            "seeds": [row for row in tidb if row["year"] < year - 2],
            "tune": [row for row in tidb if year - 2 <= row["year"] < year],
            "scored": [row for row in tidb if row["year"] >= year],
        }

    return {
        "TiDB, all years, no seeds": [{"scored": tidb}],
        "TiDB from 2023, no seeds": [{"scored": seeded(2023)["scored"]}],
        "TiDB from 2023, seeded": [seeded(2023)],
        "TiDB from 2025, no seeds": [{"scored": seeded(2025)["scored"]}],
        "TiDB from 2025, seeded": [seeded(2025)],
        "Quantum, no seeds": [{"scored": quantum}],
        "Quantum, each half tuned on the other": [
            {"scored": quantum[half::2], "tune": quantum[1 - half :: 2]} for half in (0, 1)
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("datasets", type=Path, help="holds tidb-prs/ and quantum-reports/")
    parser.add_argument("--embeddings", metavar="URL", help="as serve_embeddings.py prints it")
    arguments = parser.parse_args()

    offline = [arguments.binary, "evaluate", "--task=mining"]
    model = ["--embedding-model=all-MiniLM-L6-v2", f"--embedding-base-url={arguments.embeddings}"]
    methods = {
        "Keywords": partial(by_keywords, KEYWORDS),
        "More keywords": partial(by_keywords, MORE_KEYWORDS),
        "Offline": partial(by_evaluate, offline),
    }
    if arguments.embeddings:
        methods["With MiniLM"] = partial(by_evaluate, offline + model)
    print(f"| MCC (precision, recall) | Reports | {' | '.join(methods)} |")
    print("|---|" + "---:|" * (len(methods) + 1))
    for name, folds in read_tasks(arguments.datasets).items():
        cells = [name, f"{sum(len(fold['scored']) for fold in folds):,}"]
        for method in methods.values():
            cells.append(describe([answer for fold in folds for answer in method(fold)]))
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
