// Runs `flaky-detector action` on the runner itself, where the user's tests can run.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { findBinary } from "./binary.mjs";
import { annotateError, messageOf } from "./step.mjs";

/**
 * @param {string} binary
 * @returns {Promise<number>} Its exit status, as a shell would give it.
 */
async function run(binary) {
  // The runner cancels a step by signalling this process alone, and the step ends when it does.
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    process.on(signal, () => child.kill(signal));
  }
  const child = spawn(binary, ["action"], { stdio: "inherit" });
  const [status, signal] = await once(child, "exit").catch((error) => {
    throw new Error(`Cannot start ${binary}: ${messageOf(error)}`);
  });
  if (status !== null) return status;
  annotateError(`flaky-detector was ended by ${signal}.`);
  return 128 + constants.signals[/** @type {NodeJS.Signals} */ (signal)];
}

try {
  process.exitCode = await run(await findBinary());
} catch (error) {
  annotateError(messageOf(error));
  process.exitCode = 1;
}
