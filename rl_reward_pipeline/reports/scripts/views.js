// Showing the page that the address names.

const DRAWN_VIEWS = new Map([["runs", showRuns], ["run", showRun], ["compare", showComparison], ["labels", showLabels]]);
const WITHIN_RUNS = ["run", "compare"];
const scrolledTo = new Map();

const currentView = () => document.querySelector(".view:not([hidden])");

async function showView(event) {
  const left = currentView();
  scrolledTo.set(left, scrollY);
  const [, wanted, search] = location.hash.match(/^#?([^?]*)\??(.*)/s);
  const name = byId(`view-${wanted}`) ? wanted : "overview";
  const view = byId(`view-${name}`);
  const step = await DRAWN_VIEWS.get(name)?.(new URLSearchParams(search), view);
  for (const other of document.querySelectorAll(".view")) other.hidden = other !== view;
  for (const link of document.querySelectorAll(".masthead a")) {
    link.ariaCurrent = link.hash === `#${WITHIN_RUNS.includes(name) ? "runs" : name}` ? "page" : null;
  }
  const heading = view.querySelector("h1");
  document.title = `${heading.textContent} · Step rewards`;
  heading.tabIndex = -1;
  if (event) heading.focus({ preventScroll: true });
  const isReturn = left.id === "view-run" && !WITHIN_RUNS.includes(name);
  scrollTo(0, isReturn ? (scrolledTo.get(view) ?? 0) : 0);
  focusStep(step);
  await drawCharts(view);
}

function showProblem(error) {
  Object.assign(byId("problem"), { textContent: error.message, hidden: false }).scrollIntoView();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  if (event.key === "/" && currentView() === byId("view-runs")) {
    event.preventDefault();
    byId("filters").elements.q.focus();
  }
  stepKeys(event);
}

function start() {
  readMarks();
  // One at a time, so that a slow page cannot replace a later one.
  let showing = showView().catch(showProblem);
  addEventListener("hashchange", (event) => (showing = showing.then(() => showView(event)).catch(showProblem)));
  addEventListener("keydown", onKey);
  addEventListener("storage", readMarks);
  matchMedia("(prefers-color-scheme: dark)").onchange = () => drawCharts(currentView()).catch(showProblem);
}
