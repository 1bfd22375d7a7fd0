"""Vitest, Jest, Mocha and Playwright run the files that --apply has edited."""

import json

import pytest
from marker_proof import Suite, installed

pytestmark = pytest.mark.once

PROBE = """const fs = require('node:fs');

exports.probe = (label) => {
  fs.appendFileSync(process.env.ATTEMPTS, label + '\\n');
  if (label.startsWith(process.env.FAIL)) throw new Error(label);
};
"""


def node_suite(detector, tmp_path, dependencies, files):
    manifest = json.dumps({"name": "shop", "devDependencies": dependencies})
    suite = Suite(detector, tmp_path, {"package.json": manifest, "probe.cjs": PROBE, **files})
    (suite.root / "node_modules").symlink_to(installed("node/node_modules"))
    return suite


VITEST = """import { describe, expect, it, test } from 'vitest';
import { probe } from '../probe.cjs';

test('top', () => probe('flaky top'));

describe('cart > totals', () => {
  it('top', () => probe('namesake'));
  it('has options', { timeout: 900 }, () => probe('flaky options'));
  it(
    'has a timeout',
    async ({ task }: any) => {
      expect(task.timeout).toBe(1234);
      probe('flaky timeout');
    },
    1234,
  );
  it.each([1, 2])('row %i', (row: number) => probe(`flaky row ${row}`));
  for (const size of ['small', 'large']) {
    it(`size ${size}`, () => probe(size === 'small' ? 'flaky generated' : 'generated'));
  }
  it('twice', () => probe('flaky twin'));
  it('twice', () => probe('twin'));
});
"""


def test_vitest(detector, tmp_path):
    suite = node_suite(detector, tmp_path, {"vitest": "^3.2.4"}, {"src/cart.test.ts": VITEST})
    command = 'node_modules/.bin/vitest run --no-cache --reporter=junit --outputFile="$REPORT"'
    suite.prove(command, refused=["flaky generated", "flaky twin"])


JEST = """const { probe } = require('../probe.cjs');

test('top', () => probe('flaky top'));
test('after top', () => probe('after top'));

describe('cart', () => {
  let hooks = 0;
  beforeEach(() => { hooks += 1; });

  it('before', () => probe('before'));
  it("keeps 'its' text", (done) => {
    expect(hooks).toBeGreaterThan(1);
    expect(`a
  b`).toBe('a\\n  b');
    probe('flaky text');
    done();
  }); // A trailing comment.
  it.each([1, 2])('row %i', (row) => probe(`flaky row ${row}`));
  describe('later', () => {
    it('after', () => probe('after'));
  });
  it('has a snapshot', () => {
    expect(1).toMatchSnapshot();
    probe('flaky snapshot');
  });
});
"""
JEST_MODULE = """import helper from '../probe.cjs'
test('in a module', () => helper.probe('flaky module'))"""


@pytest.mark.parametrize("version", ["^29.7.0", "^30.5.2"])
def test_jest(detector, tmp_path, version):
    """The declared version chooses the form of the marker."""
    files = {
        "jest.config.js": "module.exports = { transform: {}, reporters: ['jest-junit'] };",
        "src/cart.test.js": JEST.replace("\n", "\r\n"),
        "src/module.test.mjs": JEST_MODULE,
    }
    node_suite(detector, tmp_path, {"jest": version}, files).prove(
        'JEST_JUNIT_OUTPUT_FILE="$REPORT" node --experimental-vm-modules '
        'node_modules/jest/bin/jest.js --runInBand --ci=false --cacheDirectory="$SCRATCH/cache"',
        refused=["flaky snapshot"],
    )


MOCHA = """const { probe } = require('../probe.cjs');

it('top', () => probe('flaky top'));

describe('cart', function () {
  it('neighbour', function () { probe('neighbour'); });
  context('when full', () => {
    it('is chained', function () {
      probe(this.timeout() === 1234 ? 'flaky chained' : 'lost its timeout');
    }).timeout(1234)
    it('top', () => probe('namesake'))
  });
});
"""


def test_mocha(detector, tmp_path):
    suite = node_suite(detector, tmp_path, {"mocha": "^11.8.0"}, {"test/cart.js": MOCHA})
    suite.prove('MOCHA_FILE="$REPORT" node_modules/.bin/mocha --reporter mocha-junit-reporter')


PLAYWRIGHT = """import { test } from './fixtures';
import { probe } from '../probe.cjs';

test.describe('cart', () => {
  test('pays', { tag: '@fast' }, async ({ shop }) => {
    probe(`flaky ${shop}`);
  });
});

test('neighbour', () => probe('neighbour'));

test.describe.serial('steps', () => {
  test('last', () => probe('flaky serial'));
});
"""
FIXTURES = """import { test as base } from '@playwright/test';
export const test = base.extend({ shop: async ({}, use) => use('shop') });
"""


def test_playwright(detector, tmp_path):
    files = {
        "playwright.config.js": "module.exports = { testDir: 'e2e', projects: [{ name: 'api' }] };",
        "e2e/cart.spec.ts": PLAYWRIGHT,
        "e2e/fixtures.ts": FIXTURES,
    }
    node_suite(detector, tmp_path, {"@playwright/test": "^1.56.1"}, files).prove(
        'PLAYWRIGHT_JUNIT_OUTPUT_FILE="$REPORT" node_modules/.bin/playwright test '
        "--workers=1 --reporter=junit",
        refused=["flaky serial"],
    )
