import { countOf, describeRun, linkTo, make, pill, whenOf } from "./dom.js";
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
function runLink(run) {
  return linkTo({ title: `run ${run.label}`, url: run.url });
}

/**
 * @param {Test} test
 * @param {Run[]} runs
 */
function factsOf(test, runs) {
  const outcomes = outcomesOf(test);
  const sightings = [
    runs[outcomes.search(/[FR]/)],
    runs[Math.max(outcomes.lastIndexOf("F"), outcomes.lastIndexOf("R"))],
  ];
  const facts = [
    ["Flake rate", test.rateText],
    ["Cost", test.cost],
    ["Flakes seen", [...new Set(sightings.filter(Boolean).map(whenOf))].join(" to ")],
    ["Variants", test.where],
    ["Source", test.place],
    ["Owners", test.owners.join(", ")],
    ["Quarantine", test.quarantine || "not quarantined"],
  ];
  const rows = facts.flatMap(([name, value]) =>
    value ? [make("dt", "muted", name), make("dd", "", value)] : [],
  );
  return make("dl", "facts", ...rows);
}

/**
 * @param {Test} test
 * @param {Run[]} runs
 */
function evidenceOf(test, runs) {
  const items = test.reasons.map((reason) => {
    const links = reason.runs.map((run) => runLink(runs[run]));
    return [
      `It ${reason.text}`.replace(/^It (\d)/, "$1"),
      make("div", "run-links muted", ...links),
    ];
  });
  return part("Evidence", bullets(items));
}

/** @param {Signature} signature */
function signatureCard({ error, count, message, trace }) {
  const example = trace.includes(message) ? trace : [message, trace].join("\n").trim();
  return make(
    "div",
    "signature",
    make("code", "", error),
    make("span", "muted", countOf(count, "time")),
    example !== "" &&
      example !== error &&
      make("details", "", make("summary", "muted", "An example"), make("pre", "", example)),
  );
}

/** @param {Test} test */
function causeOf({ cause, diagnosis }) {
  const evidence = diagnosis.evidence.map(({ text, place }) => [
    text,
    place && make("div", "muted", make("code", "", place)),
  ]);
  const heading = diagnosis.shown ? "Cause, shown by experiment" : "Likely cause";
  return part(
    cause === "unknown" ? "Cause unknown" : `${heading}: ${cause}`,
    bullets(evidence),
    diagnosis.command && make("pre", "", diagnosis.command),
    diagnosis.advice && make("p", "advice", diagnosis.advice),
    diagnosis.diff && make("pre", "", diagnosis.diff),
  );
}

/**
 * @param {Test} test
 * @param {Run[]} runs
 */
function failuresOf(test, runs) {
  const latest = [...outcomesOf(test).matchAll(/[FRX]/g)].slice(-LATEST_FAILURES).reverse();
  const items = latest.map(({ 0: letter, index }) => {
    const [mark] = MARKS.filter((other) => other.letter === letter);
    const run = runs[index];
    return [
      swatch(mark),
      `${mark.label} in `,
      runLink(run),
      " ",
      make("span", "muted", describeRun(run)),
    ];
  });
  return part("Latest failures", bullets(items, "bare"));
}

/**
 * All that is known of one test.
 * @param {Test} test
 * @param {Run[]} runs
 */
export function detailsOf(test, runs) {
  const unlisted = test.signatureCount - test.signatures.length;
  return [
    pill(test.status),
    Object.assign(make("h2", "", test.name), { id: "details-title" }),
    make("p", "muted group", test.group),
    factsOf(test, runs),
    evidenceOf(test, runs),
    part(
      "Errors",
      ...test.signatures.map(signatureCard),
      unlisted > 0 && make("p", "muted", `And ${countOf(unlisted, "rarer error")}.`),
    ),
    causeOf(test),
    part("Reported in", bullets(test.reports.map((report) => [linkTo(report)]))),
    failuresOf(test, runs),
  ];
}
