import {
  byId,
  countOf,
  fill,
  linkTo,
  make,
  pill,
  prose,
  textButton,
  unbroken,
  withCommas,
} from "./dom.js";

const ITEMS_UNFOLDED = 5;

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

/**
 * @param {Triage} triage
 * @param {(id: string) => void} open
 */
function showCurrentRun({ headline, advice, doubts, failures, failureCount }, open) {
  const items = failures.map(({ test, suffix, blame, label, why, message }) =>
    make(
      "li",
      "",
      pill(blame, label),
      make(
        "div",
        "",
        textButton(test, () => open(test)),
        make("div", "muted small", suffix && `${suffix.trim()} `, ...prose(why)),
        message && make("pre", "", message),
      ),
    ),
  );
  fill(
    byId("current"),
    make("div", "card-head", make("h2", "", `This run: ${headline}`)),
    make("p", "next-step", make("b", "", "What to do: "), ...prose(advice)),
    ...doubts.map((doubt) => make("p", "notice", ...prose(doubt))),
    folded(items, failureCount),
  );
  byId("current").hidden = false;
}

/**
 * @param {string[]} errors
 * @param {Test[]} tests
 * @param {(facet: string, value: string) => void} choose
 */
export function showSharedErrors(errors, tests, choose) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const test of tests) {
    for (const error of new Set(test.sharedErrors.map((at) => errors[at]))) {
      counts.set(error, (counts.get(error) ?? 0) + 1);
    }
  }
  const shared = [...counts]
    .filter(([, count]) => count > 1)
    .sort(([, left], [, right]) => right - left);
  const items = shared.slice(0, 200).map(([error, count]) => {
    const button = textButton(error, () => choose("error", error));
    return make("li", "", make("span", "muted small", countOf(count, "test")), button);
  });
  fill(byId("groups-list"), folded(items, shared.length));
  byId("groups").hidden = shared.length === 0;
}

/**
 * All of the page that filters leave alone.
 * @param {FlakyReport} report
 * @param {(id: string) => void} open
 */
export function showOverview(report, open) {
  const { repositories, warnings } = report;
  const total = (/** @type {"testCount" | "runCount"} */ count) =>
    repositories.reduce((sum, repository) => sum + repository[count], 0);
  const dates = repositories.flatMap(({ days }) => days.map(([date]) => date)).sort();
  const scope = [
    repositories.length > 1 ? `${repositories.length} repositories` : repositories[0].name,
    `${countOf(total("testCount"), "test")} in ${countOf(total("runCount"), "run")}`,
    [...new Set([dates[0], dates.at(-1)])].join(" to "),
  ];
  fill(byId("scope"), ...unbroken(scope.filter(Boolean).join(", ")));
  fill(byId("links"), ...report.links.filter((link) => link.url).map(linkTo));
  fill(byId("notices"), ...report.notices.map((notice) => make("p", "notice", ...prose(notice))));
  fill(byId("footer"), `flaky-detector ${report.version}. Dates are in UTC.`);
  if (report.current) showCurrentRun(report.current, open);

  fill(
    byId("warnings"),
    make("summary", "", `${countOf(report.warningCount, "warning")} while reading`),
    make("ul", "", ...warnings.map((warning) => make("li", "", warning))),
  );
  byId("warnings").hidden = warnings.length === 0;
}
