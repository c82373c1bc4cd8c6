// The reader's marks, kept in the browser and saved as a file for `rl-reward evaluate`.

const STORAGE_KEY = `rl-reward labels ${location.pathname}`;
let marks = new Map();

const markKey = (run, index) => JSON.stringify([run.id, index]);

/** Where the browser refuses storage, marks last as long as the page. */
function withStorage(action) {
  try {
    action(localStorage);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

function readMarks() {
  withStorage((storage) => (marks = new Map(JSON.parse(storage.getItem(STORAGE_KEY)))));
  countMarks();
}

function keepMarks() {
  withStorage((storage) => storage.setItem(STORAGE_KEY, JSON.stringify([...marks])));
  countMarks();
}

function countMarks() {
  const link = document.querySelector('nav a[href="#labels"]');
  if (link) link.textContent = marks.size ? `Labels (${marks.size})` : "Labels";
}

function markButtons(run, index) {
  const key = markKey(run, index);
  const showPressed = () => buttons.forEach((one) => one.setAttribute("aria-pressed", marks.get(key) === one.value));
  const toggle = ({ target }) => {
    if (marks.get(key) === target.value) marks.delete(key);
    else marks.set(key, target.value);
    keepMarks();
    showPressed();
  };
  const buttons = ["Good", "Bad"].map((word) => el("button", { type: "button", value: word.toLowerCase(), onclick: toggle }, word));
  showPressed();
  return el("span.marks", { role: "group", "aria-label": `Mark step ${index}` }, buttons);
}

function labelRows() {
  return [...marks].map(([key, label]) => {
    const [trajectory_id, step_index] = JSON.parse(key);
    return { trajectory_id, step_index, label };
  });
}

function saveLabels() {
  const lines = labelRows().map((row) => `${JSON.stringify(row)}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  el("a", { href, download: "labels.jsonl" }).click();
}

function clearLabels() {
  if (!confirm(`Remove ${counted(marks.size, "mark")} from this browser?`)) return;
  marks.clear();
  keepMarks();
  showLabels();
}

function showLabels() {
  byId("label-count").textContent = marks.size ? `${counted(marks.size, "step")} marked` : "No step is marked yet";
  Object.assign(byId("save-labels"), { disabled: !marks.size, onclick: saveLabels });
  Object.assign(byId("clear-labels"), { disabled: !marks.size, onclick: clearLabels });
  const rows = labelRows().map(({ trajectory_id: id, step_index: step, label }) => [
    el("a", { href: address("run", { id, step }) }, id), step, pill(label),
  ]);
  fill(byId("label-list"), [rows.length > 0 && table("table", ["Run", "Step", "Label"], rows)]);
}
