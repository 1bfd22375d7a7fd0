import { byId, countOf, fill, linkTo, make, pill, textButton, whenOf, withCommas } from "./dom.js";

const ITEMS_UNFOLDED = 5;

/** @type {Record<string, string>} */
const BLAMES = { new: "new", flaky: "known flake", base: "on base branch", mass: "mass failure" };

/**
 * The first few items, and the rest behind a fold.
 * @param {HTMLElement[]} items
 * @param {number} total May be more than the page holds.
 */
function folded(items, total) {
  const rest = items.slice(ITEMS_UNFOLDED);
  const cut = total > items.length ? `, of ${withCommas(total)} in all` : "";
  const summary = make("summary", "muted", `${withCommas(rest.length)} more${cut}`);
  return make(
    "div",
    "",
    make("ul", "bare lined", ...items.slice(0, ITEMS_UNFOLDED)),
    rest.length > 0 && make("details", "", summary, make("ul", "bare lined", ...rest)),
  );
}

/** @param {FlakyReport} report */
function showTotals({ tests, trend, windowDays }) {
  const having = (/** @type {string} */ status) => tests.filter((test) => test.status === status);
  const days = trend.slice(-windowDays);
  const runs = days.reduce((sum, day) => sum + day.runs, 0);
  const flakyRuns = days.reduce((sum, day) => sum + day.flakyRuns, 0);
  const share = runs > 0 ? `${Math.round((100 * flakyRuns) / runs)}%` : "–";
  const quarantined = withCommas(having("flaky").filter((test) => test.quarantine).length);
  const window = countOf(windowDays, "day");
  const totals = [
    ["flaky", "Flaky", withCommas(having("flaky").length), `${quarantined} in quarantine`],
    ["broken", "Broken", withCommas(having("broken").length), "failing run after run"],
    ["recovered", "Recovered", withCommas(having("recovered").length), `quiet for ${window}`],
    ["share", "Runs with a flake", share, `in the last ${window}`],
  ];
  const tiles = totals.map(([kind, name, figure, note]) =>
    make(
      "div",
      "card",
      make("dt", `marked ${kind}`, name),
      make("dd", "total", figure),
      make("dd", "muted small", note),
    ),
  );
  fill(byId("totals"), ...tiles);
}

/** @param {Triage} triage */
function showCurrentRun({ headline, doubts, failures, failureCount }) {
  const items = failures.map(({ test, variant, blame, why, message }) =>
    make(
      "li",
      "",
      pill(blame, BLAMES[blame]),
      make(
        "div",
        "",
        make("code", "", test),
        variant && make("span", "muted", ` on ${variant}`),
        make("div", "muted small", why),
        message && make("div", "muted small one-line", make("code", "", message)),
      ),
    ),
  );
  fill(
    byId("current"),
    make("div", "card-head", make("h2", "", `This run: ${headline}`)),
    ...doubts.map((doubt) => make("p", "notice", doubt)),
    folded(items, failureCount),
  );
  byId("current").hidden = false;
}

/**
 * All of the page that filters leave alone, but for the trend.
 * @param {FlakyReport} report
 * @param {(text: string) => void} search
 */
export function showOverview(report, search) {
  const { runs, groups, warnings } = report;
  const dates = [...runs.slice(0, 1), ...runs.slice(-1)].filter((run) => run.time).map(whenOf);
  const scope = `${countOf(report.testCount, "test")} in ${countOf(report.runCount, "run")}`;
  const range = runs.length < report.runCount ? "" : [...new Set(dates)].join(" to ");
  fill(byId("scope"), scope, range && `, ${range}`);
  fill(byId("links"), ...report.links.filter((link) => link.url).map(linkTo));
  fill(byId("notices"), ...report.notices.map((notice) => make("p", "notice", notice)));
  fill(byId("footer"), `flaky-detector ${report.version}. Dates are in UTC.`);
  showTotals(report);
  if (report.current) showCurrentRun(report.current);

  const shared = groups.map(({ error, tests, failures }) =>
    make(
      "li",
      "",
      make("span", "muted small", `${countOf(tests, "test")}, ${countOf(failures, "failure")}`),
      textButton(error, () => search(error)),
    ),
  );
  byId("groups").append(folded(shared, shared.length));
  byId("groups").hidden = shared.length === 0;

  fill(
    byId("warnings"),
    make("summary", "", `${countOf(report.warningCount, "warning")} while reading`),
    make("ul", "", ...warnings.map((warning) => make("li", "", warning))),
  );
  byId("warnings").hidden = warnings.length === 0;
}
