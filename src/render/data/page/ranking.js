import { byId, countOf, fill, make, pill, textButton, withCommas } from "./dom.js";

const ROWS_AT_A_TIME = 50;

/** @type {Record<string, {direction: string, compare: (left: Test, right: Test) => number}>} */
const ORDERS = {
  // Tests come costliest first, and sorting is stable.
  cost: { direction: "descending", compare: () => 0 },
  rate: { direction: "descending", compare: (left, right) => right.rate - left.rate },
  name: { direction: "ascending", compare: (left, right) => left.id.localeCompare(right.id) },
};

/**
 * The rate's likely range as a band, with a tick at the rate itself.
 * @param {Test} test
 * @param {number} top The rate at the gauge's right end.
 */
function gauge(test, top) {
  const band = make("span", "band");
  band.style.left = `${(100 * test.low) / top}%`;
  band.style.width = `${(100 * (test.high - test.low)) / top}%`;
  const tick = make("span", "tick");
  tick.style.left = `${(100 * test.rate) / top}%`;
  const figure = make("span", "figure", test.percent);
  const whole = make("span", "rate", figure, make("span", "gauge", band, tick));
  return Object.assign(whole, { title: test.rateText });
}

/** The table of tests. */
export class Ranking {
  /** @type {Test[]} */
  tests = [];
  /** @type {Test[]} */
  waiting = [];
  order = "cost";
  headings = [...byId("ranking").querySelectorAll("th")].filter((cell) => cell.dataset.order);

  /**
   * @param {Test[]} all Costliest first.
   * @param {(test: Test) => void} open
   */
  constructor(all, open) {
    this.open = open;
    this.ranks = new Map(all.map((test, index) => [test, index + 1]));
    this.topRate = all.reduce((top, test) => (test.percent ? Math.max(top, test.high) : top), 0);
    byId("more").addEventListener("click", () =>
      this.addRows()[0].querySelector("button")?.focus(),
    );
    for (const heading of this.headings) {
      heading.addEventListener("click", () => {
        this.order = heading.dataset.order ?? this.order;
        this.show(this.tests);
      });
    }
  }

  /** @param {Test[]} tests */
  show(tests) {
    const { direction, compare } = ORDERS[this.order];
    this.tests = tests;
    this.waiting = [...tests].sort(compare);
    for (const heading of this.headings) {
      heading.setAttribute("aria-sort", heading.dataset.order === this.order ? direction : "none");
    }
    const some = tests.length < this.ranks.size ? `${withCommas(tests.length)} of ` : "";
    byId("matches").textContent = some + countOf(this.ranks.size, "test");
    byId("no-match").hidden = tests.length > 0;
    fill(byId("rows"));
    this.addRows();
  }

  addRows() {
    const rows = this.waiting.splice(0, ROWS_AT_A_TIME).map((test) => this.rowOf(test));
    byId("rows").append(...rows);
    byId("more").hidden = this.waiting.length === 0;
    byId("more").textContent = `Show more (${withCommas(this.waiting.length)} left)`;
    return rows;
  }

  /** @param {Test} test */
  rowOf(test) {
    const where = test.where.startsWith("only") && test.where;
    const context = [test.group, where, test.owners.join(" ")].filter(Boolean).join(" · ");
    const name = textButton(test.name, () => this.open(test));
    const quarantine = test.quarantine && make("div", "muted small", "in quarantine");
    return make(
      "tr",
      "",
      make("td", "rank muted", String(this.ranks.get(test))),
      make("td", "test", name, make("div", "muted small", context)),
      make("td", "", pill(test.status), quarantine),
      make("td", "rate-column", test.percent ? gauge(test, this.topRate) : "–"),
      make("td", "cost-column small", test.cost || "–"),
      make("td", "cause-column small", (test.cause !== "unknown" && test.cause) || "–"),
    );
  }
}
