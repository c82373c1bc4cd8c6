// Filtering, searching and sorting the static report's runs, as `viewer/listing.py` does the store's.

const rising = (name) => (a, b) => (a[name] ?? 2) - (b[name] ?? 2);
const falling = (name) => (a, b) => (b[name] ?? -1) - (a[name] ?? -1);
const SORTS = new Map([
  ["blame", falling("blame")],
  ["lowest", rising("reward")],
  ["highest", falling("reward")],
  ["steps", falling("steps")],
  ["novelty", falling("novelty")],
  ["task", (a, b) => a.task.localeCompare(b.task, "en", { numeric: true })],
]);
const FILTERS = new Map([
  ["label", (run, value) => run.label === value],
  ["agent", (run, value) => run.agents.includes(value) || run.runner === value],
  ["kind", (run, value) => run.kind === value],
  ["flag", (run, value) => run.flags.includes(value)],
  ["source", (run, value) => run.sources.includes(value)],
  ["error", (run, value) => run.error === value],
  ["from", (run, value) => run.day >= value],
  ["to", (run, value) => run.day <= value],
]);

function readQuery(text) {
  const terms = [...text.toLowerCase().matchAll(/["“”]([^"“”]*)["“”]?|(\S+)/g)];
  const isOutcome = ([, , word]) => Object.hasOwn(report.outcomeWords, word ?? "");
  return {
    phrases: terms.filter((term) => !isOutcome(term)).map(([, quoted, word]) => quoted ?? word).filter((one) => one.trim()),
    outcome: report.outcomeWords[terms.find(isOutcome)?.[2]],
  };
}

async function findRuns(query, count) {
  const runs = await loadRuns(), { phrases, outcome } = readQuery(query.get("q") ?? "");
  const asked = [...query, ["label", outcome]].filter(([name, value]) => value && FILTERS.has(name));
  let found = runs.filter((run) => asked.every(([name, value]) => FILTERS.get(name)(run, value)));
  if (phrases.length) found = (await Promise.all(found.map((run) => searched(run, phrases)))).filter(Boolean);
  if (SORTS.has(query.get("sort"))) found.sort(SORTS.get(query.get("sort")));
  return { rows: found.slice(0, count), found: found.length, total: runs.length, searched: 1, phrases, outcome };
}

/** The run with its first step that holds a phrase, or null unless it holds them all. */
async function searched(run, phrases) {
  const names = [run.name, run.task, run.runner, ...run.agents, report.kinds[run.kind]].join("\n").toLowerCase();
  const sought = phrases.filter((phrase) => !names.includes(phrase));
  if (!sought.length) return run;
  const details = await loadDetails(run);
  const texts = details.steps.map((step) => [step.tool, ...[...step.did, ...step.got].map(([, text]) => text)].join("\n"));
  details.text ??= [details.prompt, details.error, ...texts].join("\n").toLowerCase();
  if (!sought.every((phrase) => details.text.includes(phrase))) return null;
  const step = texts.findIndex((text) => text.toLowerCase().includes(sought[0]));
  const at = step < 0 ? 0 : Math.max(0, texts[step].toLowerCase().indexOf(sought[0]) - 30);
  return step < 0 ? run : { ...run, hit: [step, texts[step].slice(at, at + 140)] };
}
