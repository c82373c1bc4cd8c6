// The static report's runs, which lie in files beside the page.

const LISTED_ATTEMPTS = 30;

const loadRuns = () => load(report.parts.runs);
const loadDetails = async (run) => (await load(run.part))[run.place];

const backend = {
  whereRunsAre: "A report holds only some runs, and rl-reward view opens all that are stored.",
  findRuns,
  setLabel,
  listLabels,
  wouldLoseLabels,
  start: startLabels,

  async openRun(id) {
    const runs = await loadRuns(), run = runs.find((one) => one.id === id);
    if (!run) return null;
    const others = runs.filter((one) => one.task === run.task && one !== run);
    others.sort((a, b) => (a.label === run.label) - (b.label === run.label));
    return { run, details: await loadDetails(run), others: others.slice(0, LISTED_ATTEMPTS), labels: labelsOf(id) };
  },

  /** The least sure first, and tasks with no label before the others. */
  async nextToLabel(passed) {
    const failed = (await loadRuns()).filter((run) => run.kind && run.steps > 1);
    const caused = new Set(labelRows().filter((row) => row.label === "cause").map((row) => row.trajectory_id));
    const seen = new Set(failed.filter((run) => caused.has(run.id)).map((run) => run.task));
    const waiting = failed.filter((run) => !caused.has(run.id) && !passed.includes(run.id));
    return waiting.sort((a, b) => seen.has(a.task) - seen.has(b.task) || a.blame - b.blame)[0]?.id ?? null;
  },
};
