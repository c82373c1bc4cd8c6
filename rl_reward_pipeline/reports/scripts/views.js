// Showing the view that the address names, and the keys.

const DRAWN_VIEWS = new Map([["runs", showRuns], ["run", showRun], ["compare", showSideBySide], ["agents", showAgents], ["labels", showLabels]]);
const OF_RUNS = ["view-run", "view-compare"];
const KEYS = new Map([
  ["j", () => moveBetweenSteps(1)],
  ["k", () => moveBetweenSteps(-1)],
  ...[1, 2, 3].map((place) => [String(place), () => goToCandidate(place - 1)]),
  ...(report.labelling ? [...Object.keys(LABEL_KEYS).map((letter) => [letter, labelByKey]), ["u", undoLabel], ["n", labelNext]] : []),
]);

const currentView = () => document.querySelector(".view:not([hidden])");
const menuLinks = () => [...document.querySelectorAll(".masthead a")];

function currentAddress() {
  const [, name, search] = location.hash.match(/^#?([^?]*)\??(.*)/s);
  return { view: byId(`view-${name}`) ?? document.querySelector(".view"), query: new URLSearchParams(search) };
}

/** Where the reader was when they left this address, for when they come back from a run or reload. */
function notePlace(hash, link = document.activeElement) {
  const others = Object.entries(memory.places).filter(([other]) => other !== hash).slice(-20);
  memory.places = Object.fromEntries([...others, [hash, [scrollY, link.getAttribute("href")]]]);
}

async function showView(event) {
  const left = currentView(), { view, query } = currentAddress(), hash = location.hash;
  const isOfRuns = OF_RUNS.includes(view.id), isReturn = !event || (OF_RUNS.includes(left.id) && !isOfRuns);
  if (event && isOfRuns && !OF_RUNS.includes(left.id)) {
    memory.back = [new URL(event.oldURL).hash || "#", menuLinks().find((link) => link.ariaCurrent).textContent];
  }
  if (event) byId("problem").hidden = true;
  const step = await DRAWN_VIEWS.get(view.id.slice(5))?.(query, view)?.catch(showProblem);
  for (const other of document.querySelectorAll(".view")) other.hidden = other !== view;
  for (const link of menuLinks()) link.ariaCurrent = `view-${link.hash.slice(1)}` === (isOfRuns ? "view-runs" : view.id) ? "page" : null;
  const heading = view.querySelector("h1");
  if (!heading) return;
  document.title = `${heading.textContent} · rl-reward`;
  if (event && view === left && !isOfRuns) return;
  const [top, focused] = (isReturn && memory.places[hash]) || [0];
  heading.tabIndex = -1;
  if (event) heading.focus({ preventScroll: true });
  focusLink(view, focused);
  scrollTo(0, top);
  focusStep(step);
  await drawCharts(view);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  if (event.key === "/" && currentView() === byId("view-runs")) {
    event.preventDefault();
    byId("filters").elements.q.focus();
  }
  KEYS.get(event.key)?.(event.key);
}

function onClick({ target }) {
  if (target.closest("a")) notePlace(location.hash, target.closest("a"));
  if (target.matches("[data-next-to-label]")) labelNext();
}

function start() {
  history.scrollRestoration = "manual";
  backend.start();
  // One at a time, so that a slow view cannot replace a later one.
  let showing = showView().catch(showProblem);
  addEventListener("hashchange", (event) => (showing = showing.then(() => showView(event)).catch(showProblem)));
  addEventListener("keydown", onKey);
  addEventListener("click", onClick);
  addEventListener("beforeunload", (event) => {
    notePlace(location.hash);
    if (unsaved || backend.wouldLoseLabels?.()) event.preventDefault();
  });
  matchMedia("(prefers-color-scheme: dark)").onchange = () => drawCharts(currentView()).catch(showProblem);
}
