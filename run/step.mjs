// What the Actions runner gives a step, and reads from it.

/** @param {string} name */
export function input(name) {
  return (process.env[`INPUT_${name.toUpperCase()}`] ?? "").trim();
}

/**
 * A bad value is left for the binary to report.
 * @param {string} name
 * @param {number} fallback
 */
export function secondsInput(name, fallback) {
  return /^\d{1,6}$/.test(input(name)) ? Number(input(name)) : fallback;
}

/** @param {string} text */
export function say(text) {
  console.log(`flaky-detector: ${text.replace(/[\r\n]/g, " ").replaceAll("##[", "## [")}`);
}

/** @param {string} text */
export function annotateError(text) {
  console.log(`::error title=flaky-detector::${text.replace(/[%\r\n]/g, encodeURIComponent)}`);
}

/**
 * @param {unknown} error
 * @returns {string}
 */
export function messageOf(error) {
  // A host with several addresses fails with one error for each, and no message of its own.
  if (error instanceof AggregateError) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}
