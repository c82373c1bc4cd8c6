// Giving labels. A key or button only ever sets what it says, so that doing it twice, or in two tabs, loses nothing.

const LABEL_KEYS = { c: "cause", g: "good", b: "bad", x: "" };
const MOST_REMEMBERED = 200;
let saving = Promise.resolve();
let unsaved = 0;
let seekingNext = false;

function labelButtons({ run, labels }, index) {
  const offered = [...(run.label === "failure" ? ["Cause"] : []), "Good", "Bad"];
  const give = ({ target }) => giveLabel(run.id, index, target.value || null);
  const group = el("span.marks", { role: "group", "aria-label": `Label step ${index}`, "data-of": JSON.stringify([run.id, index]) },
    offered.map((word) => el("button", { type: "button", value: word.toLowerCase(), onclick: give }, word)),
    el("button", { type: "button", value: "", onclick: give, "aria-label": "Remove the label", title: "Remove the label" }, "×"),
  );
  return showLabel(group, labels[index] ?? null);
}

function showLabel(group, label) {
  if (document.activeElement === group.lastChild) group.closest(".step").focus({ preventScroll: true });
  for (const one of group.querySelectorAll("button:not([value=''])")) one.ariaPressed = one.value === label;
  group.lastChild.hidden = !label;
  group.classList.toggle("given", Boolean(label));
  return group;
}

/** In the order given. A label shows only once it is kept. */
function inTurn(action) {
  const slow = setTimeout(() => toast("Saving. Another command is writing to the store."), 1500);
  unsaved++;
  saving = saving.then(action).catch(showProblem).finally(() => (unsaved--, clearTimeout(slow)));
}

async function keepLabel(id, step, label) {
  const kept = await backend.setLabel(id, step, label);
  for (const group of document.querySelectorAll(".marks")) {
    if (group.dataset.of === JSON.stringify([id, step])) showLabel(group, kept.now);
  }
  return kept;
}

function giveLabel(id, step, label) {
  inTurn(async () => {
    const { before, now } = await keepLabel(id, step, label);
    if (before !== label) memory.undo = [...memory.undo.slice(-MOST_REMEMBERED), [id, step, before]];
    const source = now === label ? "" : " by a file of labels";
    toast(now ? `Step ${step} is labelled ${now}${source}. ` : `Step ${step} has no label. `, button(["Undo ", key("u")], undoLabel));
  });
}

function undoLabel() {
  inTurn(async () => {
    if (!memory.undo.length) return toast("There is nothing to undo.");
    const [id, step, label] = memory.undo.at(-1);
    await keepLabel(id, step, label);
    memory.undo.pop();
    toast("Undone: ", el("a", { href: address("run", { id, step }) }, `step ${step} of ${id}`), label ? ` is ${label} again.` : " has no label.");
    if (currentView().id === "view-labels") await showLabels();
  });
}

/** A key that is pressed while the next run loads must not label the one that is still on the screen. */
function labelByKey(letter) {
  if (seekingNext || currentView().runId !== currentAddress().query.get("id")) return;
  currentStep()?.querySelector(`.marks [value="${LABEL_KEYS[letter]}"]`)?.click();
}

/** A run that was opened and left is passed over, until all have been. */
async function labelNext() {
  if (seekingNext) return;
  seekingNext = true;
  await saving;
  const here = currentView().id === "view-run" ? [currentAddress().query.get("id")] : [];
  memory.passed = [...memory.passed.slice(-MOST_REMEMBERED), ...here];
  try {
    const id = (await backend.nextToLabel(memory.passed)) ?? (await backend.nextToLabel((memory.passed = here)));
    if (id === null) toast("No other failed run is waiting for a label.");
    else location.hash = address("run", { id });
  } catch (error) {
    showProblem(error);
  }
  seekingNext = false;
}

async function showLabels() {
  const { rows, count } = await backend.listLabels();
  byId("label-count").textContent = count ? `${counted(count, "step")} labelled` : "No step is labelled yet";
  const cells = rows.map(({ trajectory_id: id, step_index: step, label }) => [el("a", { href: address("run", { id, step }) }, id), step, pill(label)]);
  fill(byId("label-list"), [
    rows.length > 0 && table("table", ["Run", "Step", "Label"], cells),
    count > rows.length && el("p.note", `These are ${rows.length} of them.`),
  ]);
}
