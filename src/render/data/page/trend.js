import { byId, clampIndex, countOf, fill, make } from "./dom.js";

/** @typedef {{title: string, unit: string, of: (day: Day) => number}} Measure */

/** @type {Measure} */
const SHARE = {
  title: "Share of each day's runs in which a test flaked",
  unit: "%",
  of: (day) => (100 * day.flakyRuns) / Math.max(1, day.runs),
};

/** @type {Measure} */
const FLAKES = {
  title: "Flakes in each day's average run",
  unit: "",
  of: (day) => day.flakes / Math.max(1, day.runs),
};

/**
 * Where nearly every run has a flake, their share shows no trend.
 * @param {Day[]} days
 */
function measureFor(days) {
  const busy = days.filter((day) => day.runs > 0);
  return busy.filter((day) => FLAKES.of(day) > 1.5).length > busy.length / 2 ? FLAKES : SHARE;
}

/**
 * The next round number.
 * @param {number} value
 */
function roundedUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= Math.max(value, 2)) ?? 10);
}

/** @param {Day} day */
function describeDay(day) {
  if (day.runs === 0) return `${day.date}: no runs`;
  const runs = `${day.flakyRuns} of ${countOf(day.runs, "run")}`;
  return `${day.date}: ${runs} had a flake (${countOf(day.flakes, "flake")})`;
}

/**
 * @param {Day} day
 * @param {number} height From 0 to 1.
 */
function dayColumn(day, height) {
  const bar = make("div", height > 0 ? "bar" : "bar calm");
  bar.style.height = `${100 * height}%`;
  return make("div", "day", day.runs > 0 && bar);
}

/**
 * A bar for each day.
 * @param {Day[]} days
 */
export function showTrend(days) {
  const chart = byId("trend");
  if (days.length === 0) {
    chart.replaceWith(make("p", "empty muted", "These runs have no dates to chart them by."));
    return;
  }
  const measure = measureFor(days);
  const top = roundedUp(Math.max(...days.map(measure.of)));
  const columns = days.map((day) => dayColumn(day, measure.of(day) / top));
  const labels = (/** @type {string[]} */ texts) => texts.map((text) => make("span", "", text));
  const dates = new Set([0, days.length >> 1, days.length - 1].map((index) => days[index].date));
  fill(
    chart,
    make("div", "scale muted", ...labels([top, top / 2, 0].map((value) => value + measure.unit))),
    make("div", "days", ...columns),
    make("div", "axis muted", ...labels([...dates])),
  );

  let chosen = -1;
  const choose = (/** @type {number} */ index) => {
    columns[chosen]?.classList.remove("chosen");
    chosen = index;
    columns[chosen]?.classList.add("chosen");
    byId("trend-reading").textContent = chosen < 0 ? measure.title : describeDay(days[chosen]);
  };
  choose(-1);
  for (const [index, column] of columns.entries()) {
    column.addEventListener("pointerenter", () => choose(index));
  }
  chart.addEventListener("pointerleave", () => choose(-1));
  chart.addEventListener("blur", () => choose(-1));
  chart.addEventListener("focus", () => choose(chosen < 0 ? days.length - 1 : chosen));
  chart.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -days.length, End: days.length }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    choose(clampIndex(chosen + step, days.length));
  });
}
