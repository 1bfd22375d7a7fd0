import { byId, clampIndex, countOf, fill, make, withCommas } from "./dom.js";
import { sumOf } from "./figures.js";

/** @typedef {import("./figures.js").FlakeCount & {first: string, last: string}} Bar */
/** @typedef {{title: string, unit: string, of: (bar: Bar) => number}} Measure */

const NARROWEST_BAR = 5;
const DAY_LENGTH = 86_400_000;

/** @type {Measure} */
const SHARE = {
  title: "Share of runs in which a test flaked",
  unit: "%",
  of: (bar) => (100 * bar.flakyRuns) / Math.max(1, bar.runs),
};

/** @type {Measure} */
const FLAKES = {
  title: "Flakes in an average run",
  unit: "",
  of: (bar) => bar.flakes / Math.max(1, bar.runs),
};

/**
 * Where nearly every run has a flake, their share shows no trend.
 * @param {Bar[]} bars
 */
function measureFor(bars) {
  const busy = bars.filter((bar) => bar.runs > 0);
  return busy.filter((bar) => FLAKES.of(bar) > 1.5).length > busy.length / 2 ? FLAKES : SHARE;
}

/**
 * The next round number.
 * @param {number} value
 */
function roundedUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= Math.max(value, 2)) ?? 10);
}

/**
 * The whole period, with as many days to a bar as it takes to fit.
 * @param {import("./figures.js").Day[]} days
 * @param {number} most
 * @returns {Bar[]}
 */
function barsOf(days, most) {
  const start = Date.parse(days[0].date);
  const numberOf = (/** @type {string} */ date) => (Date.parse(date) - start) / DAY_LENGTH;
  const dateOf = (/** @type {number} */ day) =>
    new Date(start + day * DAY_LENGTH).toISOString().slice(0, 10);
  const count = numberOf(days[days.length - 1].date) + 1;
  const each = Math.ceil(count / most);
  const bars = Array.from({ length: Math.ceil(count / each) }, (_, at) => ({
    first: dateOf(at * each),
    last: dateOf(Math.min((at + 1) * each, count) - 1),
    ...sumOf([]),
  }));
  for (const day of days) {
    const bar = bars[Math.floor(numberOf(day.date) / each)];
    Object.assign(bar, sumOf([bar, day]));
  }
  return bars;
}

/** @param {Bar} bar */
function describeBar({ first, last, runs, flakyRuns, flakes }) {
  const when = first === last ? first : `${first} to ${last}`;
  if (runs === 0) return `${when}: no runs`;
  const share = `${withCommas(flakyRuns)} of ${countOf(runs, "run")}`;
  return `${when}: ${share} had a flake (${countOf(flakes, "flake")})`;
}

/** @param {import("./figures.js").Figures} figures */
function describeTrend({ days, direction: { way, before, after, turn } }) {
  const { runs, flakyRuns } = sumOf(days);
  const share = `${Math.round((100 * flakyRuns) / runs)}% of ${countOf(runs, "run")} had a flake.`;
  if (!way) return `${share} There are too few to show a direction.`;
  const [from, to] = [before, after].map((mean) =>
    mean >= 10 ? withCommas(Math.round(mean)) : Number(mean.toPrecision(2)),
  );
  const change = turn
    ? `Flakiness ${way === "rising" ? "rose" : "fell"} around ${turn}`
    : "No clear change";
  return `${change}: from ${from} to ${to} flakes a run. ${share}`;
}

/** Bars over time, of which one at a time can be read out. */
export class Trend {
  chart = byId("trend");
  columns = make("div", "days");
  /** @type {Bar[]} */
  bars = [];
  title = "";
  chosen = -1;

  constructor() {
    const { chart } = this;
    const point = (/** @type {PointerEvent} */ { clientX }) => {
      const { left, width } = this.columns.getBoundingClientRect();
      const count = this.bars.length;
      this.choose(clampIndex(Math.floor(((clientX - left) / width) * count), count));
    };
    chart.addEventListener("pointerdown", point);
    chart.addEventListener("pointermove", point);
    // A finger leaves as soon as it has tapped.
    chart.addEventListener("pointerleave", ({ pointerType }) => {
      if (pointerType === "mouse") this.choose(-1);
    });
    chart.addEventListener("blur", () => this.choose(-1));
    chart.addEventListener("focus", () =>
      this.choose(this.chosen < 0 ? this.bars.length - 1 : this.chosen),
    );
    chart.addEventListener("keydown", (event) => {
      const count = this.bars.length;
      const step = { ArrowLeft: -1, ArrowRight: 1, Home: -count, End: count }[event.key];
      if (step === undefined) return;
      event.preventDefault();
      this.choose(clampIndex(this.chosen + step, count));
    });
  }

  /** @param {import("./figures.js").Figures} figures */
  show(figures) {
    const hasDays = figures.days.length > 0;
    this.chart.hidden = !hasDays;
    byId("direction").textContent = hasDays
      ? describeTrend(figures)
      : "There are no runs with dates to chart.";
    const room = Math.max(this.chart.clientWidth - 40, 200);
    this.bars = hasDays ? barsOf(figures.days, Math.floor(room / NARROWEST_BAR)) : [];
    const measure = measureFor(this.bars);
    const top = roundedUp(Math.max(0, ...this.bars.map(measure.of)));
    const columns = this.bars.map((bar) => {
      const block = make("div", bar.flakes > 0 ? "bar" : "bar calm");
      block.style.height = `${(100 * measure.of(bar)) / top}%`;
      return make("div", "day", bar.runs > 0 && block);
    });
    const labels = (/** @type {(string | undefined)[]} */ texts) =>
      [...new Set(texts)].map((text) => make("span", "", text ?? ""));
    const scale = [top, top / 2, 0].map((value) => value + measure.unit);
    fill(this.columns, ...columns);
    fill(
      this.chart,
      make("div", "scale muted", ...labels(scale)),
      this.columns,
      make("div", "axis muted", ...labels([this.bars[0]?.first, this.bars.at(-1)?.last])),
    );
    this.title = hasDays ? measure.title : "";
    this.choose(-1);
  }

  /** @param {number} index */
  choose(index) {
    this.columns.children[this.chosen]?.classList.remove("chosen");
    this.chosen = index;
    this.columns.children[index]?.classList.add("chosen");
    byId("trend-reading").textContent = index < 0 ? this.title : describeBar(this.bars[index]);
  }
}
