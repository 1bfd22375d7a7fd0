import { byId, clampIndex, countOf, fill, make } from "./dom.js";

/** @param {Day} day */
function shareOf(day) {
  return day.runs > 0 ? day.flakyRuns / day.runs : 0;
}

/** @param {Day} day */
function describeDay(day) {
  if (day.runs === 0) return `${day.date}: no runs`;
  const runs = `${day.flakyRuns} of ${countOf(day.runs, "run")}`;
  return `${day.date}: ${runs} had a flake (${countOf(day.flakes, "flake")})`;
}

/**
 * @param {Day} day
 * @param {number} top The share at the top of the chart.
 */
function dayColumn(day, top) {
  const bar = make("div", "bar");
  bar.style.height = `${(100 * shareOf(day)) / top}%`;
  return make("div", "day", day.runs > 0 && bar);
}

/**
 * Bars for the share of each day's runs in which a test flaked.
 * @param {Day[]} days
 */
export function showTrend(days) {
  const chart = byId("trend");
  if (days.length === 0) {
    chart.replaceWith(make("p", "empty muted", "These runs have no dates to chart them by."));
    return;
  }
  const highest = Math.max(...days.map(shareOf));
  const top = [0.02, 0.1, 0.2, 0.5].find((share) => share >= highest) ?? 1;
  const columns = days.map((day) => dayColumn(day, top));
  const labels = (/** @type {string[]} */ texts) => texts.map((text) => make("span", "", text));
  const dates = new Set([0, days.length >> 1, days.length - 1].map((index) => days[index].date));
  fill(
    chart,
    make("div", "scale muted", ...labels([`${top * 100}%`, `${top * 50}%`, "0%"])),
    make("div", "days", ...columns),
    make("div", "axis muted", ...labels([...dates])),
  );

  let chosen = -1;
  const choose = (/** @type {number} */ index) => {
    columns[chosen]?.classList.remove("chosen");
    chosen = index;
    columns[chosen]?.classList.add("chosen");
    byId("trend-reading").textContent =
      chosen < 0 ? "Share of each day's runs in which a test flaked" : describeDay(days[chosen]);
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
