// The static report's labels, kept in the browser until they are saved as a file.

// One store for the folder, whether the page is opened as `/` or as `/index.html`.
const FOLDER = new URL(".", location).pathname;
const STORAGE_KEY = `rl-reward labels ${FOLDER}index.html`;
const EARLIER_KEY = `rl-reward labels ${FOLDER}`; // what an earlier release kept at `/`
let marks = new Map();
let storageWorks = true;
let onlyInThisPage = false;

/** Read before every use, since another tab may have written. */
function currentMarks() {
  const read = (name) => JSON.parse(localStorage.getItem(name)) ?? [];
  storageWorks &&= withStorage(() => (marks = new Map([...read(EARLIER_KEY), ...read(STORAGE_KEY)])));
  return marks;
}

function keepMarks() {
  storageWorks &&= withStorage(() => {
    localStorage.setItem(STORAGE_KEY, JSON.stringify([...marks]));
    localStorage.removeItem(EARLIER_KEY);
  });
  onlyInThisPage = !storageWorks && marks.size > 0;
  if (onlyInThisPage) showProblem(new Error("This browser does not let the page keep labels. Save them from Labels before you leave or reload it."));
}

function setLabel(id, step, label) {
  const name = JSON.stringify([id, step]), before = currentMarks().get(name) ?? null;
  if (label) marks.set(name, label);
  else marks.delete(name);
  keepMarks();
  return { before, now: label };
}

function labelRows() {
  return [...currentMarks()].map(([name, label]) => {
    const [trajectory_id, step_index] = JSON.parse(name);
    return { trajectory_id, step_index, label };
  });
}

function labelsOf(id) {
  return Object.fromEntries(labelRows().filter((row) => row.trajectory_id === id).map((row) => [row.step_index, row.label]));
}

function listLabels() {
  const rows = labelRows();
  for (const id of ["save-labels", "clear-labels"]) byId(id).disabled = !rows.length;
  return { rows, count: rows.length };
}

function wouldLoseLabels() {
  return onlyInThisPage;
}

function saveLabels() {
  const lines = labelRows().map((row) => `${JSON.stringify(row)}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  el("a", { href, download: "labels.jsonl" }).click();
  onlyInThisPage = false;
}

function clearLabels() {
  if (!confirm(`Remove ${counted(currentMarks().size, "label")} from this browser?`)) return;
  marks.clear();
  keepMarks();
  showLabels();
}

function startLabels() {
  if (!byId("view-labels")) return;
  byId("save-labels").onclick = saveLabels;
  byId("clear-labels").onclick = clearLabels;
  addEventListener("storage", () => {
    currentMarks();
    for (const group of document.querySelectorAll(".marks")) showLabel(group, marks.get(group.dataset.of) ?? null);
    showLabels();
  });
}
