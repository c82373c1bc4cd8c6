// Showing the page that the address names.

const DRAWN_VIEWS = new Map([["runs", showRuns], ["run", showRun], ["compare", showComparison], ["labels", showLabels]]);
const WITHIN_RUNS = ["run", "compare"];

const currentView = () => document.querySelector(".view:not([hidden])");

async function showView(event) {
  const hash = location.hash;
  const [, wanted, search] = hash.match(/^#?([^?]*)\??(.*)/s);
  const name = byId(`view-${wanted}`) ? wanted : "overview";
  const view = byId(`view-${name}`);
  const step = await DRAWN_VIEWS.get(name)?.(new URLSearchParams(search), view);
  if (hash !== location.hash) return;
  for (const other of document.querySelectorAll(".view")) other.hidden = other !== view;
  for (const link of document.querySelectorAll(".masthead a")) {
    link.ariaCurrent = link.hash === `#${WITHIN_RUNS.includes(name) ? "runs" : name}` ? "page" : null;
  }
  const heading = view.querySelector("h1");
  document.title = `${heading.textContent} · Step rewards`;
  heading.tabIndex = -1;
  if (event) heading.focus({ preventScroll: true });
  scrollTo(0, 0);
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
  addEventListener("hashchange", (event) => showView(event).catch(showProblem));
  addEventListener("keydown", onKey);
  addEventListener("storage", readMarks);
  matchMedia("(prefers-color-scheme: dark)").onchange = () => drawCharts(currentView()).catch(showProblem);
  readMarks();
  showView().catch(showProblem);
}
