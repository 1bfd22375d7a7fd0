"""Score mining on the tidb-prs and quantum-reports data sets, beside keyword rules."""

import argparse
import csv
import gzip
import json
import math
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

Record = dict[str, Any]

# Hashemi, Tahir and Rasheed's list, and the same with two words that suit TiDB.
KEYWORDS = "flaky|flakey|flakiness|intermit|fragile|brittle|non-deterministic test"
MORE_KEYWORDS = KEYWORDS + "|unstable|data race"


def read_tidb(folder: Path) -> list[Record]:
    """The cleaner task: fixes with a known cause against what is no fix of a flake."""
    with gzip.open(folder / "titles.csv.gz", "rt", encoding="utf-8", newline="") as file:
        return [
            {"title": row["title"], "flaky": row["has_root_cause"] == "1", "at": row["merged_at"]}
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


def keyword_mcc(records: list[Record], pattern: str) -> str:
    pairs = [
        (bool(re.search(pattern, r.get("title") or r["commit_message"], re.I)), r["flaky"])
        for r in records
    ]
    tp, fp, fn, tn = (
        pairs.count((said, truth)) for said in (True, False) for truth in (True, False)
    )
    spread = math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    return f"{(tp * tn - fp * fn) / spread if spread else 0:.2f}"


def evaluate(command: list[str], files: dict[str, list[Record]]) -> str:
    """`files` has the records to score under "", and others under their option's name."""
    arguments = []
    with tempfile.TemporaryDirectory() as folder:
        for option, records in files.items():
            path = Path(folder, f"{option or 'scored'}.jsonl")
            path.write_text("".join(json.dumps(record) + "\n" for record in records))
            arguments.append(f"--{option}={path}" if option else str(path))
        scores = json.loads(subprocess.check_output([*command, *arguments]))
    return f"{scores['mcc']:.3f} ({scores['precision']:.2f}, {scores['recall']:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("datasets", type=Path, help="holds tidb-prs/ and quantum-reports/")
    parser.add_argument("--embeddings", metavar="URL", help="as serve_embeddings.py prints it")
    arguments = parser.parse_args()

    tidb = read_tidb(arguments.datasets / "tidb-prs")
    early = [record for record in tidb if record["at"] < "2021"]
    middle = [record for record in tidb if "2021" <= record["at"] < "2023"]
    late = [record for record in tidb if record["at"] >= "2023"]
    tasks = {
        "TiDB from 2023, seeded by earlier years": {"": late, "seeds": early, "tune": middle},
        "TiDB from 2023, no seeds": {"": late},
        "TiDB, all years, no seeds": {"": tidb},
        "Quantum, no seeds": {"": read_quantum(arguments.datasets / "quantum-reports")},
    }
    offline = [arguments.binary, "evaluate", "--task=mining", "--format=json"]
    model = ["--embedding-model=all-MiniLM-L6-v2", f"--embedding-base-url={arguments.embeddings}"]
    print("| MCC (precision, recall) | Reports | Keywords | More keywords | Offline | MiniLM |")
    print("|---|---:|---:|---:|---:|---:|")
    for name, files in tasks.items():
        cells = [name, f"{len(files['']):,}"]
        cells += [keyword_mcc(files[""], pattern) for pattern in (KEYWORDS, MORE_KEYWORDS)]
        cells.append(evaluate(offline, files))
        cells.append(evaluate(offline + model, files) if arguments.embeddings else "")
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
