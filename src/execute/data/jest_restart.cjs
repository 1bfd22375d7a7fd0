// Jest is given this file as its --resolver, and jest_helper.cjs takes that flag away again. So
// it is loaded only where a script has replaced NODE_OPTIONS, and starts Jest anew with the helper.
const { spawnSync } = require("node:child_process");

const helper = require.resolve("./jest_helper.cjs");
if (require.cache[helper]) throw new Error("flaky-detector cannot drive this version of Jest.");

const { status, signal } = spawnSync(
  process.execPath,
  [...process.execArgv, ...process.argv.slice(1)],
  {
    stdio: "inherit",
    env: {
      ...process.env,
      NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ""} --require ${JSON.stringify(helper)}`,
    },
  },
);
if (signal) process.kill(process.pid, signal);
process.exit(status ?? 1);
