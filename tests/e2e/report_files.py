"""Builders of result files, for the tests of reading them."""

import io
import json
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

SAMPLES = Path(__file__).resolve().parents[1] / "samples"
FAILURE = '<failure message="boom"/>'


def case(name, children="", classname="shop", attributes=""):
    return f'<testcase classname="{classname}" name="{name}" {attributes}>{children}</testcase>'


def suite(*cases, attributes='name="all"'):
    return f"<testsuite {attributes}>{''.join(cases)}</testsuite>"


def failure(message, trace="", kind=""):
    return f'<failure message={quoteattr(message)} type="{kind}">{escape(trace)}</failure>'


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        content = json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def zipped(entries):
    memory = io.BytesIO()
    with zipfile.ZipFile(memory, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, json.dumps(content) if isinstance(content, dict) else content)
    return memory.getvalue()
