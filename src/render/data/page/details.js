import { countOf, describeRun, linkTo, make, pill, prose, unbroken, whenOf } from "./dom.js";
import { costOf, describeCost, rateOf } from "./figures.js";
import { MARKS, outcomesOf, swatch } from "./outcomes.js";

const LATEST_FAILURES = 8;

/**
 * Nothing where there is no content.
 * @param {string} title
 * @param {...import("./dom.js").Child} content
 */
function part(title, ...content) {
  return content.some(Boolean) && make("section", "", make("h3", "", title), ...content);
}

/** @param {import("./dom.js").Child[][]} items */
function bullets(items, className = "") {
  return items.length > 0 && make("ul", className, ...items.map((item) => make("li", "", ...item)));
}

/** @param {Run} run */
function runLink(run, variant = "") {
  return linkTo({ title: `run ${run.label}${variant && ` on ${variant}`}`, url: run.url });
}

/** @param {Signature} signature */
function signatureCard({ count, last, message, trace }) {
  return make(
    "div",
    "signature",
    make("code", "lines", message),
    make("span", "muted", countOf(count, "time")),
    last && make("span", "muted small wide", "Its last failure had this error."),
    trace !== message &&
      trace &&
      make("details", "", make("summary", "muted", "An example"), make("pre", "", trace)),
  );
}

/** @param {Test} test */
function causeOf({ cause, diagnosis }) {
  if (!diagnosis) return false;
  const evidence = diagnosis.evidence.map(({ text, code, place }) => [
    ...prose(text),
    code && make("code", "", code),
    place && make("div", "muted", make("code", "", place)),
  ]);
  return part(
    cause === "unknown" ? "Cause unknown" : `${diagnosis.heading}: ${cause}`,
    bullets(evidence),
    diagnosis.advice && make("p", "advice", ...prose(diagnosis.advice)),
    diagnosis.diff && make("pre", "", diagnosis.diff),
  );
}

/**
 * @param {string} command
 * @param {boolean} reproduced
 */
function commandOf(command, reproduced) {
  if (!command) return false;
  const text = make("pre", "", ...unbroken(command));
  const copy = make("button", "", "Copy");
  copy.addEventListener("click", async () => {
    // Browsers keep the clipboard from a page that is served without https.
    getSelection()?.selectAllChildren(text);
    try {
      await navigator.clipboard.writeText(command);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Selected";
    }
  });
  const title = reproduced ? "This makes it fail" : "To reproduce it";
  return part(title, make("div", "command", text, copy));
}

/** @param {Failure} failure */
function inThisRun({ label, suffix, why, message, trace }) {
  return part(
    `In this run: ${label}${suffix}`,
    make("p", "", ...prose(why)),
    make("pre", "", trace.includes(message) ? trace : `${message}\n${trace}`.trim()),
  );
}

/** One test, as the variant filter leaves it. */
class TestView {
  /**
   * @param {FlakyReport} report
   * @param {Test} test
   * @param {string} variant
   */
  constructor(report, test, variant) {
    this.report = report;
    this.test = test;
    this.variant = variant;
    this.runs = report.repositories[test.repository].runs;
    this.letters = outcomesOf(test);
  }

  /** @param {number} run */
  shows(run) {
    return !this.variant || this.runs[run].variant === this.variant;
  }

  /** @param {string} letters */
  runsWith(letters) {
    return [...this.runs.keys()].filter(
      (run) => letters.includes(this.letters[run]) && this.shows(run),
    );
  }

  facts() {
    const { report, test, variant } = this;
    const flaked = this.runsWith("FR");
    const ends = [...flaked.slice(0, 1), ...flaked.slice(-1)].map((run) => whenOf(this.runs[run]));
    const cost = describeCost(costOf(report.repositories, [test], variant));
    const facts = [
      ["Repository", report.repositories.length > 1 && report.repositories[test.repository].name],
      ["Shown for", variant],
      ["Flake rate", rateOf(test, variant)?.text],
      ["Cost", cost && `${cost} ${report.period}`],
      ["Flakes seen", [...new Set(ends)].join(" to ")],
      ["Variants", test.where],
      ["Source", test.place],
      ["Owners", test.owners.join(", ")],
      ["Quarantine", test.quarantine || "not quarantined"],
    ];
    const rows = facts.flatMap(([name, value]) =>
      value ? [make("dt", "muted", name ?? ""), make("dd", "", value)] : [],
    );
    return make("dl", "facts", ...rows);
  }

  evidence() {
    const items = this.test.reasons.map((reason) => {
      const links = reason.runs.filter((run) => this.shows(run)).map((run) => this.runs[run]);
      return [
        `It ${reason.text}`.replace(/^It (\d)/, "$1"),
        make("div", "run-links muted", ...links.map((run) => runLink(run, run.variant))),
      ];
    });
    return part(this.variant ? "Evidence, from every variant" : "Evidence", bullets(items));
  }

  errors() {
    const { signatures, signatureCount } = this.test;
    const unlisted = signatureCount - signatures.length;
    return part(
      this.variant ? "Errors, in every variant" : "Errors",
      ...signatures.map(signatureCard),
      unlisted > 0 && make("p", "muted", `And ${countOf(unlisted, "other error")}.`),
    );
  }

  /**
   * @param {string} title
   * @param {number[]} runs Oldest first.
   */
  runList(title, runs) {
    const items = [...runs]
      .reverse()
      .flatMap((at) =>
        MARKS.filter((mark) => mark.letter === this.letters[at]).map((mark) => [
          swatch(mark),
          `${mark.label} in `,
          runLink(this.runs[at]),
          " ",
          make("span", "muted", describeRun(this.runs[at])),
        ]),
      );
    return part(title, bullets(items, "bare"));
  }
}

/**
 * All that is known of one test.
 * @param {FlakyReport} report
 * @param {Test} test
 * @param {string} variant Empty for all.
 * @param {number[]} cell The runs of the heat map's cell that led here.
 */
export function detailsOf(report, test, variant, cell) {
  const view = new TestView(report, test, variant);
  const failures = report.current?.failures.filter((failure) => failure.test === test.id) ?? [];
  return [
    pill(test.status),
    Object.assign(make("h2", "", test.name), { id: "details-title" }),
    make("p", "muted group", test.group),
    view.facts(),
    view.runList("The runs of that cell", cell),
    ...failures.map(inThisRun),
    commandOf(test.command || (failures[0]?.command ?? ""), test.reproduced),
    view.evidence(),
    view.errors(),
    causeOf(test),
    part("Reported in", bullets(test.reports.map((link) => [linkTo(link)]))),
    view.runList("Latest failures", view.runsWith("FRX").slice(-LATEST_FAILURES)),
  ];
}

/**
 * For a test of which the history has nothing to tell.
 * @param {Failure[]} failures
 */
export function detailsOfFailures(failures) {
  return [
    Object.assign(make("h2", "", failures[0].test), { id: "details-title" }),
    ...failures.map(inThisRun),
    commandOf(failures[0].command, false),
  ];
}
