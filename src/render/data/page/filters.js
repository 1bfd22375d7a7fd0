import { byId, withCommas } from "./dom.js";

/** @type {Record<string, (test: Test) => string[]>} */
const FACETS = {
  status: (test) => (test.quarantine ? [test.status, "in quarantine"] : [test.status]),
  owner: (test) => (test.owners.length > 0 ? test.owners : ["(none)"]),
  variant: (test) => test.variants,
  cause: (test) => [test.cause],
};

/** @param {string} name */
function control(name) {
  return /** @type {HTMLInputElement | HTMLSelectElement} */ (byId(name));
}

/** @param {Test} test */
function searchableText(test) {
  const errors = test.signatures.flatMap(({ error, message }) => [error, message]);
  return [test.id, test.place, test.cause, ...test.owners, ...errors].join("\n").toLowerCase();
}

/**
 * @param {string} name
 * @param {Test[]} tests
 */
function offerValues(name, tests) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const value of tests.flatMap(FACETS[name])) {
    if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  const options = [...counts]
    .sort(([left], [right]) => left.localeCompare(right))
    .map(([value, count]) => new Option(`${value} (${withCommas(count)})`, value));
  control(name).replaceChildren(new Option("All", ""), ...options);
  control(name).disabled = options.length === 0;
}

/** The search box and the menus. */
export class Filters {
  names = ["search", ...Object.keys(FACETS)];

  /**
   * @param {Test[]} tests
   * @param {() => void} onChange
   */
  constructor(tests, onChange) {
    this.tests = tests;
    this.texts = tests.map(searchableText);
    for (const name of Object.keys(FACETS)) offerValues(name, tests);
    for (const name of this.names) control(name).addEventListener("input", onChange);
    byId("clear").addEventListener("click", () => {
      this.set(new URLSearchParams());
      onChange();
    });
  }

  get() {
    const pairs = this.names.map((name) => [name, control(name).value]);
    return new URLSearchParams(pairs.filter(([, value]) => value));
  }

  /** @param {URLSearchParams} values */
  set(values) {
    for (const name of this.names) {
      control(name).value = values.get(name) ?? "";
      // A menu that lacks the value would stay blank.
      if (!control(name).value) control(name).value = "";
    }
  }

  matching() {
    const values = this.get();
    const words = (values.get("search") ?? "").toLowerCase().split(/\s+/);
    const chosen = [...values].filter(([name]) => name in FACETS);
    return this.tests.filter(
      (test, index) =>
        chosen.every(([name, value]) => FACETS[name](test).includes(value)) &&
        words.every((word) => this.texts[index].includes(word)),
    );
  }
}
