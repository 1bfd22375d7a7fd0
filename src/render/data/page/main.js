import { detailsOf } from "./details.js";
import { byId, fill } from "./dom.js";
import { Filters } from "./filters.js";
import { HeatMap } from "./heatmap.js";
import { showOverview } from "./overview.js";
import { Ranking } from "./ranking.js";
import { showTrend } from "./trend.js";

/** @type {FlakyReport} */
const report = JSON.parse(byId("data").textContent ?? "");
const dialog = /** @type {HTMLDialogElement} */ (byId("details"));
const filters = new Filters(report.tests, applyFilters);
const heatMap = new HeatMap(report.runs, openTest);
const ranking = new Ranking(report.tests, openTest);

/** Keeps the view in the address, so that it can be passed on. */
function remember(openId = "") {
  const view = filters.get();
  if (openId) view.set("test", openId);
  history.replaceState(null, "", `${location.href.split("#")[0]}#${view}`);
}

function showMatches() {
  const tests = filters.matching();
  ranking.show(tests);
  heatMap.show(tests, filters.get().get("variant") ?? "");
}

function applyFilters() {
  showMatches();
  remember();
}

/** @param {Test} test */
function openTest(test) {
  fill(byId("details-body"), ...detailsOf(test, report.runs));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  remember(test.id);
}

function followAddress() {
  const view = new URLSearchParams(location.hash.slice(1));
  filters.set(view);
  showMatches();
  const linked = report.tests.find((test) => test.id === view.get("test"));
  if (linked) openTest(linked);
}

/** @param {string} text */
function searchFor(text) {
  filters.set(new URLSearchParams({ search: text }));
  applyFilters();
  byId("search").focus();
}

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").setAttribute("aria-pressed", String(dark));
  heatMap.draw();
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
setTheme(systemIsDark.matches);
systemIsDark.addEventListener("change", () => setTheme(systemIsDark.matches));
byId("theme").addEventListener("click", () =>
  setTheme(document.documentElement.dataset.theme !== "dark"),
);
byId("close").addEventListener("click", () => dialog.close());
dialog.addEventListener("close", () => remember());
dialog.addEventListener("pointerdown", (event) => {
  if (event.clientX < dialog.getBoundingClientRect().left) dialog.close();
});
addEventListener("hashchange", followAddress);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === byId("search")) return;
  event.preventDefault();
  byId("search").focus();
});

byId("plain").remove();
byId("report").hidden = false;
byId("theme").hidden = false;
byId("explorer").hidden = report.tests.length === 0;
byId("all-clear").hidden = report.tests.length > 0 || report.runCount === 0;
showOverview(report, searchFor);
showTrend(report.trend);
followAddress();
