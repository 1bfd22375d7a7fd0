#!/usr/bin/env python3
"""Check that input past each limit is refused within two seconds, under a 1 GB memory cap.

    bench/limits.py build/flaky-detector

Writes about 500 MB of temporary files at a time. Exits 1 if a refusal is slow, or is not the
expected one.
"""

from __future__ import annotations

import io
import resource
import struct
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable
from itertools import repeat
from pathlib import Path

MEGABYTE = 1 << 20
START = b"<testsuites><testsuite>"
CASE = b'<testcase classname="tests.test_cart" name="test_total_of_many" time="0.01"/>\n'


def megabytes(piece: bytes, count: int) -> Iterable[bytes]:
    return repeat(piece * (MEGABYTE // len(piece)), count)


def write(path: Path, *parts: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        for part in parts:
            file.writelines(part)


def zipped(entries: Iterable[tuple[str, Iterable[bytes]]]) -> bytes:
    memory = io.BytesIO()
    with zipfile.ZipFile(memory, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in entries:
            with archive.open(name, "w") as entry:
                entry.writelines(pieces)
    return memory.getvalue()


def declaring(archive: bytes, size: int) -> bytes:
    """The zip with a false size for its only entry, in both of its headers."""
    patched = bytearray(archive)
    struct.pack_into("<I", patched, 22, size)
    struct.pack_into("<I", patched, archive.rindex(b"PK\x01\x02") + 24, size)
    return bytes(patched)


def oversized(path: Path) -> None:
    with path.open("wb") as file:
        file.write(START)
        file.truncate(513 * MEGABYTE)


def zips_in_zips(levels: int) -> bytes:
    archive = zipped([("junit.xml", [START])])
    for _ in range(levels):
        archive = zipped([("inner.zip", [archive])])
    return archive


def trials() -> list[tuple[str, str, Callable[[Path], object]]]:
    """A file's name, what its refusal must say, and how to write it."""
    bomb = zipped([("junit.xml", [START, *megabytes(b" ", 600)])])
    tags = zipped([("junit.xml", [START, *megabytes(b"<a>", 500)])])
    tiny = zipped([("junit.xml", [START])])
    ready = {
        "600-mb-entry.zip": ("--max-report-mb", bomb),
        "500-mb-of-nested-tags.zip": ("--max-depth", tags),
        "declares-3-gb.zip": ("--max-archive-mb", declaring(tiny, 3 << 30)),
        "declares-500-mb-holds-less.zip": ("damaged", declaring(tiny, 500 * MEGABYTE)),
        "declares-1-mb-holds-600.zip": ("damaged", declaring(bomb, MEGABYTE)),
        "30-gb-in-inner-zips.zip": (
            "--max-archive-mb",
            zipped((f"{n}.zip", [bomb]) for n in range(50)),
        ),
        "zips-50-deep.zip": ("deep", zips_in_zips(50)),
        "100001-entries.zip": (
            "--max-archive-entries",
            zipped((f"{n}.xml", []) for n in range(100_001)),
        ),
    }

    def writer(*parts: Iterable[bytes]) -> Callable[[Path], None]:
        return lambda path: write(path, *parts)

    return [
        ("513-mb.xml", "--max-report-mb", oversized),
        ("500-mb-of-nested-tags.xml", "--max-depth", writer([START], megabytes(b"<a>", 500))),
        (
            "nested-after-500-mb.xml",
            "--max-depth",
            writer([START], megabytes(CASE, 500), [b"<a>" * 300]),
        ),
        (
            "500-mb-of-nested-arrays.json",
            "--max-depth",
            writer([b'{"reportFormat": "CTRF", "results": '], megabytes(b"[", 500)),
        ),
        *((name, says, writer([content])) for name, (says, content) in ready.items()),
    ]


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    missed = False
    for name, says, write_file in trials():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            write_file(path)
            start, cpu_before = time.perf_counter(), children_cpu()
            result = subprocess.run(
                [sys.argv[1], path], capture_output=True, text=True, preexec_fn=cap_memory
            )
            seconds = time.perf_counter() - start
            cpu = children_cpu() - cpu_before
        refused = result.returncode == 1 and says in result.stderr.replace(str(path), "")
        verdict = ("ok" if seconds < 2 else "SLOW") if refused else f"WRONG: {result.stderr}"
        missed = missed or verdict != "ok"
        print(f"{name:34} {seconds:5.2f} s, {cpu:4.2f} s of CPU  {says:22} {verdict}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
