"""The project in JavaScript."""

from __future__ import annotations

from pathlib import Path

from runner import TOOLS, Runner, block, file_comment
from suites import Feature, Suite, Trouble

SERVICE = """const { randomBytes } = require('node:crypto');
const fs = require('node:fs');

exports.spoiled = new Set();

function cued(name) {
  const file = `${process.env.SHOP_CUES}/${name}`;
  if (!fs.existsSync(file)) return false;
  fs.unlinkSync(file);
  return true;
}

function unlucky(name, rate) {
  if (cued(`${name}.pass`)) return false;
  return cued(`${name}.fail`) || randomBytes(4).readUInt32BE() < rate * 2 ** 32;
}

exports.attempt = (name, rate) => {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, process.env.SHOP_PAUSE * 1000);
  const fired = rate > 0 && unlucky(name, rate);
  fs.appendFileSync(process.env.SHOP_LOG, `${Date.now() / 1000} ${Number(fired)}\\n`);
  return fired || exports.spoiled.has(name) ? 'pending' : 'ready';
};
"""


class Mocha(Runner):
    name = "mocha"
    links = {"node_modules": TOOLS / "node/node_modules"}
    troubles = {
        Trouble.CRASH: "process.kill(process.pid, 'SIGKILL');",
        Trouble.EXIT_0: "process.exit(0);",
        Trouble.NO_BUILD: "if missing brackets",
        Trouble.EXIT_1_AT_THE_END: "process.on('exit', () => process.exit(1));",
    }

    def command(self, suite: Suite) -> list[str]:
        return ["node_modules/.bin/mocha", "--timeout", "60000"]

    def reporting_command(self, suite: Suite, report: Path) -> list[str]:
        return [*self.command(suite), "-R", "mocha-junit-reporter", "-O", f"mochaFile={report}"]

    def files(self, suite: Suite) -> dict[str, str]:
        files = {"package.json": '{"name": "shop"}\n', "src/service.js": SERVICE}
        for module, features in suite.modules().items():
            head = "const service = require('./service');\n"
            files[f"src/{module}.js"] = "\n".join([head, *map(self.function, features)])
            files[f"test/{module}.test.js"] = (
                f"{file_comment(features, '//')}const assert = require('node:assert');\n"
                f"const {module} = require('../src/{module}');\n"
                "const service = require('../src/service');\n\n"
                f"describe('{module}', () => {{\n" + "\n".join(map(self.test, features)) + "});\n"
            )
        return files

    def function(self, feature: Feature) -> str:
        call = f"service.attempt('{feature.name}', {feature.rate});"
        result = [f"const state = {call}", "return state;"]
        body = [
            "// Asks the service." if feature.commented else "",
            self.trouble_in(feature),
            spoil(feature.spoils),
            *(result if feature.refactored else [f"return {call}"]),
        ]
        return block(f"exports.{feature.name} = () => {{", body, "};", "  ")

    def test(self, feature: Feature) -> str:
        body = [
            spoil(feature.test_spoils),
            f"const state = {feature.module}.{feature.name}();",
            "assert.notEqual(state, '');" if feature.test_edited else "",
            f"assert.equal(state, 'ready', `{feature.module} is ${{state}}`);",
        ]
        return block(f"  it('{feature.name}{feature.test_suffix}', () => {{", body, "  });")


def spoil(name: str) -> str:
    return name and f"service.spoiled.add('{name}');"
