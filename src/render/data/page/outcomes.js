import { make } from "./dom.js";

/** @typedef {{letter: string, label: string, colour: string, parts: number[][]}} Mark */

/**
 * Most telling first. Each has a shape of its own: `parts` are the tops and heights of its blocks,
 * as shares of a cell's height.
 * @type {Mark[]}
 */
export const MARKS = [
  { letter: "F", label: "flaked", colour: "--flaky-mark", parts: [[0, 1]] },
  { letter: "R", label: "passed on retry", colour: "--retry-mark", parts: [[0.45, 0.55]] },
  {
    letter: "X",
    label: "other failure",
    colour: "--broken",
    parts: [
      [0, 0.36],
      [0.64, 0.36],
    ],
  },
  { letter: "P", label: "passed", colour: "--pass-mark", parts: [[0.8, 0.2]] },
  { letter: "S", label: "skipped", colour: "--muted", parts: [[0.42, 0.1]] },
];

/** @type {Map<Test, string>} */
const unpacked = new Map();

/**
 * A letter for each run: one of `MARKS`, or "A" where the test is absent.
 * @param {Test} test
 */
export function outcomesOf(test) {
  const letters =
    unpacked.get(test) ??
    test.outcomes.replace(/(\d+)(\D)/g, (_, count, letter) => letter.repeat(Number(count)));
  unpacked.set(test, letters);
  return letters;
}

/** @param {Mark} mark */
export function swatch(mark) {
  const blocks = mark.parts.map(([top, height]) => {
    const block = make("span", "");
    block.style.top = `${top * 100}%`;
    block.style.height = `${height * 100}%`;
    block.style.background = `var(${mark.colour})`;
    return block;
  });
  return make("span", "swatch", ...blocks);
}
