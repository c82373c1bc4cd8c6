// The list of runs. Its filters live in the address, so a view can be linked to.

const ROWS_AT_A_TIME = 50;
const TYPING_PAUSE = 200; // milliseconds
let latestListing;

/** A form's fields from an address. A value that a field does not offer is added, so that it can be seen and cleared. */
function fillForm(form, query) {
  for (const field of form.querySelectorAll("[name]")) {
    const value = query.get(field.name) ?? "";
    if (field.options && ![...field.options].some((option) => option.value === value)) field.add(new Option(value, value));
    field.value = value;
    if (value) field.closest("label").hidden = false;
  }
}

const queryOf = (form) => new URLSearchParams([...new FormData(form)].filter(([, value]) => value));

async function showRuns(query) {
  const form = byId("filters");
  if (query.has("day")) ["from", "to"].forEach((end) => query.set(end, query.get("day")));
  fillForm(form, query);
  let pause;
  const refilter = () => {
    if (currentView().id !== "view-runs") return;
    history.replaceState(null, "", address("runs", queryOf(form)));
    listRuns(queryOf(form)).catch(showProblem);
  };
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = ({ target }) => {
    clearTimeout(pause);
    pause = setTimeout(refilter, target.name === "q" ? TYPING_PAUSE : 0);
  };
  await listRuns(query);
}

/** Shows what has been found, and asks again for as long as a search of a large store goes on. */
async function listRuns(query, goesOn = false) {
  const listing = (latestListing = Symbol());
  const count = Math.max(ROWS_AT_A_TIME, parseInt(query.get("rows")) || 0);
  byId("run-list").ariaBusy = !goesOn;
  const result = await backend.findRuns(query, count, goesOn);
  if (listing !== latestListing) return;
  byId("problem").hidden = true;
  byId("run-list").ariaBusy = false;
  fill(byId("run-count"), countOfRuns(result, query));
  byId("clear-filters").hidden = ![...query.keys()].some((name) => !["sort", "rows"].includes(name));
  showRows(result, query, count);
  if (result.searched < 1 && currentAddress().view.id === "view-runs") listRuns(query, true).catch(showProblem);
}

function countOfRuns({ found, total, searched, outcome }, query) {
  const all = counted(total, "run"), some = found.toLocaleString("en");
  const words = query.get("q")?.replace(/\S+/g, (word) => (Object.hasOwn(report.outcomeWords, word.toLowerCase()) ? `"${word}"` : word));
  return [
    searched < 1 ? `${some} so far; still searching…` : found < total ? `${some} of ${all}.` : `${all}.`,
    outcome && [` Only runs that ${report.outcomes[outcome]}; `, el("a", { href: address("runs", { ...Object.fromEntries(query), q: words }) }, "look for the word instead"), "."],
  ];
}

function showRows({ rows, found, searched, phrases, most = Infinity }, query, count) {
  const list = byId("run-list"), focused = list.contains(document.activeElement) && document.activeElement.getAttribute("href");
  if (!rows.length) return void fill(list, [searched === 1 && emptyCard("No run matches", "Try fewer words or filters.")]);
  const showMore = async () => {
    query.set("rows", count + ROWS_AT_A_TIME);
    history.replaceState(null, "", address("runs", query));
    await listRuns(query).catch(showProblem);
    list.querySelectorAll("tbody td:first-child a")[count]?.focus();
  };
  const cells = rows.map((run) => runCells(run, phrases, query));
  fill(list, [
    table(report.namesAgents ? "table.runs" : "table.runs.anonymous", ["Run", "Outcome", "Agent", "Step rewards", "Where to look"], cells),
    found > count && (count < most ? button("Show more", showMore) : el("p.note", "Narrow the search to see the others.")),
  ]);
  focusLink(list, focused);
}

function runCells(run, phrases, query) {
  const agent = run.by.includes(query.get("agent")) ? query.get("agent") : run.by[0];
  const note = (text) => el("span.note", { title: text }, text);
  const measure = query.get("sort") === "novelty" ? `novelty ${decimal(run.novelty)}` : `mean ${decimal(run.reward)}`;
  return [
    [el("a", { href: address("run", { id: run.id }) }, run.name), note(run.asked || `Task ${run.task}`)],
    [outcomePill(run), note(run.finished ?? "")],
    [agent, run.by.length > 1 && note(`with ${run.by.filter((one) => one !== agent).join(", ")}`)],
    [rewardStrip(run.strip), note(counted(run.steps, "step") + (run.reward === null ? "" : `, ${measure}`))],
    [whereToLook(run, phrases, note), run.flags.map((flag) => pill("flag", report.flags[flag]))],
  ];
}

function whereToLook(run, phrases, note) {
  const link = (step, text, find = []) => el("a", { href: address("run", [["id", run.id], ["step", step], ...find.map((one) => ["find", one])]) }, text);
  if (run.hit) {
    const [step, text] = run.hit;
    return [link(step, `Found in step ${step}`, phrases), el("span.note.hit", "…", withMarks(text, rangesOf(text, phrases, "found")))];
  }
  if (run.kind && !run.sure) {
    const candidates = run.candidates.map((step, at) => [at ? ", " : ": step ", link(step, step)]);
    return [report.kinds[run.kind], el("span.note", "Unclear where", candidates)];
  }
  if (run.weakest === null || run.label === "success") return [];
  return [link(run.weakest, `Step ${run.weakest}`), run.kind && `: ${report.kinds[run.kind].toLowerCase()}`, note(run.why)];
}

function focusLink(within, href) {
  [...within.querySelectorAll("a")].find((link) => link.getAttribute("href") === href)?.focus({ preventScroll: true });
}
