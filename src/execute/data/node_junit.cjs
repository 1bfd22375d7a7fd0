// JUnit XML for the helpers whose runner's usual report is JUnit. They lay it out as that report
// is laid out, so that tests get the same ids.
const { stripVTControlCharacters } = require("node:util");

/**
 * @typedef {object} Failure
 * @property {string} [type]
 * @property {string} [message]
 * @property {string} [trace]
 *
 * @typedef {object} Case
 * @property {string} classname
 * @property {string} name
 * @property {"passed" | "failed" | "skipped"} outcome
 * @property {number} [milliseconds]
 * @property {Failure} [failure]
 * @property {Failure[]} [further] The last attempt's other errors.
 * @property {Failure[]} [retried] The attempts before the last.
 *
 * @typedef {Record<string, string | undefined>} Attributes
 * @typedef {{attributes: Attributes, cases: Case[]}} Suite
 */

/** Without colours, and without what XML cannot hold. @param {string} text */
const reportable = (text) =>
  stripVTControlCharacters(text).replace(/(?![\t\n\r])[\p{Cc}\p{Cs}\ufffe\uffff]/gu, "");

/** As in the runners' own reports, an attribute's line breaks read as spaces. @param {unknown} text */
const escaped = (text) =>
  reportable(String(text)).replace(/[&<>"]/g, (letter) => `&#${letter.charCodeAt(0)};`);

/** @param {string} tag @param {Attributes} attributes @param {string} content */
function element(tag, attributes, content = "") {
  const pairs = Object.entries(attributes).filter(([, value]) => value !== undefined);
  const written = pairs.map(([key, value]) => ` ${key}="${escaped(value)}"`).join("");
  return `<${tag}${written}>${content}</${tag}>\n`;
}

/** @param {string} tag @param {Failure} failure */
const failureElement = (tag, { type, message, trace } = {}) =>
  element(tag, { message, type }, escaped(trace ?? ""));

/** @param {Case} test */
function caseElement(test) {
  const { classname, name, outcome, milliseconds = 0, failure, further = [], retried = [] } = test;
  const retryTag = outcome === "failed" ? "rerunFailure" : "flakyFailure";
  const children = retried.map((earlier) => failureElement(retryTag, earlier));
  const failures = outcome === "failed" ? [failure, ...further] : [];
  children.unshift(...failures.map((one) => failureElement("failure", one)));
  const content = outcome === "skipped" ? "<skipped/>" : children.join("");
  return element("testcase", { classname, name, time: String(milliseconds / 1000) }, content);
}

/** @param {Attributes} root @param {Suite[]} suites */
function junit(root, suites) {
  const elements = suites.map(({ attributes, cases }) =>
    element("testsuite", attributes, cases.map(caseElement).join("")),
  );
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element("testsuites", root, elements.join(""))}`;
}

module.exports = { junit, reportable };
