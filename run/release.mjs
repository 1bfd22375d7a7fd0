// Downloads a binary of the release that this commit pins.

import { createHash } from "node:crypto";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { get, PermanentError } from "./https.mjs";
import { input, messageOf, say, secondsInput } from "./step.mjs";

const TRIES = 4;

/**
 * What scripts/release-tag writes.
 * @typedef {object} Release
 * @property {string} repository The address of the repository that made the release.
 * @property {string} tag
 * @property {Record<string, string>} sha256 By the file's name.
 */

/** @returns {Release | undefined} Nothing on a branch. */
export function readRelease() {
  const file = new URL("release.json", import.meta.url);
  return fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")) : undefined;
}

/** @param {Buffer} content */
export function sha256(content) {
  return createHash("sha256").update(content).digest("hex");
}

/**
 * @param {string} releases The address of a repository's releases in the API.
 * @param {string} tag
 * @param {string} name
 */
async function getThroughApi(releases, tag, name) {
  const authorization = `Bearer ${input("token")}`;
  const listing = await get(`${releases}/tags/${tag}`, { authorization });
  /** @type {{name: string, id: number}[]} */
  const assets = JSON.parse(listing.toString()).assets;
  const asset = assets.find((one) => one.name === name);
  if (!asset) throw new PermanentError("the release has no such file");
  const accept = "application/octet-stream";
  return get(`${releases}/assets/${Number(asset.id)}`, { authorization, accept });
}

/**
 * The checksum makes any source safe. First comes the repository that the workflow names: its
 * public link, which spends no API quota, and then the API, in case it is private. A fork or a
 * mirror may have the tag but not the files, so last comes the repository that made the release.
 * @param {Release} release
 * @param {string} name
 * @returns {Map<string, () => Promise<Buffer>>} By address.
 */
function sourcesOf({ repository, tag }, name) {
  const { GITHUB_ACTION_REPOSITORY: own, GITHUB_SERVER_URL, GITHUB_API_URL } = process.env;
  const sources = new Map();
  /** @param {string} address */
  const addPublicLink = (address) =>
    sources.set(address, () => get(`${address}/releases/download/${tag}/${name}`));
  if (own && GITHUB_SERVER_URL) addPublicLink(`${GITHUB_SERVER_URL}/${own}`);
  if (own && GITHUB_API_URL && input("token")) {
    const releases = `${GITHUB_API_URL}/repos/${own}/releases`;
    sources.set(releases, () => getThroughApi(releases, tag, name));
  }
  addPublicLink(repository);
  return sources;
}

/**
 * @param {Release} release
 * @param {string} name
 * @returns {Promise<Buffer>} Content that has the pinned checksum.
 */
export async function download(release, name) {
  const sources = sourcesOf(release, name);
  const problems = new Map();
  let secondsLeft = secondsInput("max-wait", 120);
  for (let tries = 1; ; tries++) {
    for (const [address, getContent] of sources) {
      try {
        const content = await getContent();
        const found = sha256(content);
        if (found !== release.sha256[name]) {
          throw new Error(`its SHA-256 is ${found}, but the release pins ${release.sha256[name]}`);
        }
        say(`Downloaded ${name} ${release.tag} from ${address}, and checked its SHA-256.`);
        return content;
      } catch (error) {
        problems.set(address, `${address}: ${messageOf(error)}`);
        if (error instanceof PermanentError) sources.delete(address);
      }
    }
    if (tries === TRIES || sources.size === 0) break;
    const pause = Math.min(3 ** (tries - 1), secondsLeft);
    secondsLeft -= pause;
    say(`The download failed. Trying again in ${pause} s.`);
    await sleep(pause * 1000);
  }
  throw new Error(
    [
      `Cannot download ${name} ${release.tag}, so nothing was run.`,
      ...problems.values(),
      "Check that this runner can reach the release, and that the token may read a private one.",
    ].join("\n"),
  );
}
