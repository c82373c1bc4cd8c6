// The list of runs. Its filters live in the address, so a view can be linked to.

const ROWS_AT_A_TIME = 100;
const rising = (key) => (a, b) => (a[key] ?? 2) - (b[key] ?? 2);
const falling = (key) => (a, b) => (b[key] ?? -1) - (a[key] ?? -1);
const SORTS = new Map([
  ["", ["Newest", (a, b) => !a.day - !b.day]],
  ["blame", ["Surest blame", falling("blame")]],
  ["lowest", ["Lowest reward", rising("reward")]],
  ["highest", ["Highest reward", falling("reward")]],
  ["steps", ["Most steps", falling("steps")]],
  ["novelty", ["Most novel", falling("novelty")]],
  ["task", ["Task", (a, b) => a.task.localeCompare(b.task, "en", { numeric: true })]],
]);
let lastListing = "#runs?";

async function showRuns(query) {
  const runs = await loadRuns();
  const form = byId("filters");
  if (address("runs", query) === lastListing && byId("run-list").hasChildNodes()) return;
  if (!form.elements.sort.length) prepareFilters(form, runs);
  for (const field of form.elements) {
    const value = query.get(field.name) ?? "";
    if (field.type === "checkbox") field.checked = Boolean(value);
    else field.value = value;
  }
  await listRuns(runs, query);
}

function prepareFilters(form, runs) {
  const offer = (name, values) => [...new Set(values)].sort().forEach((value) => form.elements[name].add(new Option(value, value)));
  offer("label", runs.map((run) => run.label));
  offer("agent", runs.flatMap((run) => run.agents));
  SORTS.forEach(([title], value) => form.elements.sort.add(new Option(title, value)));
  form.onsubmit = (event) => event.preventDefault();
  byId("view-runs").oninput = () => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", address("runs", query));
    listRuns(runs, query).catch(showProblem);
  };
}

async function listRuns(runs, query) {
  const listing = (lastListing = address("runs", query));
  const found = await matchingRuns(runs, query);
  if (listing !== lastListing) return;
  found.sort((SORTS.get(query.get("sort")) ?? SORTS.get(""))[1]);
  const filtered = found.length < runs.length;
  byId("run-count").textContent = `${filtered ? `${found.length.toLocaleString("en")} of ` : ""}${counted(runs.length, "run")}.`;
  byId("clear-filters").hidden = !filtered;
  showRows(found, ROWS_AT_A_TIME, query.get("sort") === "novelty");
}

async function matchingRuns(runs, query) {
  const { q = "", label, agent, kind, when, deep } = Object.fromEntries(query);
  const kept = runs.filter((run) =>
    (!label || run.label === label) && (!agent || run.agents.includes(agent)) &&
    (!kind || run.kind === kind) && (!when || run.recent));
  const words = q.toLowerCase().split(/\s+/).filter(Boolean);
  const details = deep && words.length ? await Promise.all(kept.map(loadDetails)) : [];
  return kept.filter((run, at) => {
    run.text ??= [run.name, run.task, ...run.agents, run.asked, run.tool, run.error, run.why].join("\n").toLowerCase();
    return words.every((word) => run.text.includes(word) || (details[at] && fullText(details[at]).includes(word)));
  });
}

function fullText(details) {
  const ofStep = (step) => [step.tool, step.reason, ...[...step.did, ...step.got].map(([, text]) => text)];
  return (details.text ??= [details.prompt, details.error, ...details.steps.flatMap(ofStep)].join("\n").toLowerCase());
}

function showRows(found, count, withNovelty) {
  if (!found.length) {
    fill(byId("run-list"), [emptyCard("No run matches", "Try fewer words or filters, or search the text of steps too.")]);
    return;
  }
  const showMore = () => {
    showRows(found, count + ROWS_AT_A_TIME, withNovelty);
    byId("run-list").querySelectorAll("tbody td:first-child a")[count].focus();
  };
  const rows = found.slice(0, count).map((run) => runCells(run, withNovelty));
  fill(byId("run-list"), [
    table(report.namesAgents ? "table.runs" : "table.runs.anonymous", ["Run", "Outcome", report.namesAgents ? "Agent" : "", "Step rewards", "Where to look"], rows),
    found.length > count && el("button", { type: "button", onclick: showMore }, "Show more"),
  ]);
}

function runCells(run, withNovelty) {
  const note = (text) => el("span.note", { title: text }, text);
  const measure = withNovelty ? `novelty ${decimal(run.novelty)}` : `mean ${decimal(run.reward)}`;
  const step = el("a", { href: address("run", { id: run.id, step: run.weakest }) }, `Step ${run.weakest}`);
  const suspect = run.weakest !== null && run.label !== "success";
  return [
    [el("a", { href: address("run", { id: run.id }) }, run.name), note(run.asked || `Task ${run.task}`)],
    [pill(run.label), note(run.day ?? "")],
    report.namesAgents && run.agents[0],
    [rewardStrip(run.strip), note(counted(run.steps, "step") + (run.reward === null ? "" : `, ${measure}`))],
    suspect && [step, " ", el("code", run.tool), note(run.error || run.why)],
  ];
}
