// One step of a timeline.

const PREVIEW_CHARACTERS = 420;
const PREVIEW_LINES = 7;
const REMOTE_CHANCE = 0.1; // beside a sure cause
const IN_WORDS = new Set(["Said", "Thought", "Reply", "Told", "Asked", "Ending", "Finding", "Reward", "Suspected"]);
const RETRY_ADVICE = { skip: "skip it", verify_first: "verify first", retry: "run it again" };

/**
 * `shown` is what `backend.openRun` gives. `facing` is a step to mark the differences from, and `phrases` were
 * searched for. A folded step is one line, and its body is built when it is first opened.
 */
function stepCard(shown, index, { facing, caption, phrases = [], folded = false } = {}) {
  const { run, details } = shown, step = details.steps[index];
  const suspicion = suspicionOf(details.diagnosis, index);
  const body = el("div.body");
  const show = (open) => {
    if (open && !body.hasChildNodes()) body.append(stepBody(step, facing, phrases, Boolean(caption)));
    card.classList.toggle("folded", !open);
    fold.ariaExpanded = open;
  };
  const fold = button(`Step ${index}`, () => show(card.matches(".folded")), "button.fold");
  const header = el("header",
    caption && el("span.note.caption", caption),
    el("h3", fold),
    el(`span.reward.${tone(step.reward)}`, { title: "Reward, from 0 to 1" }, decimal(step.reward)),
    el("code.tool", step.tool),
    run.by.length > 1 && el("span.note", step.agent),
    ["failed", "not_reached"].includes(step.status) && pill(step.status, step.status === "failed" ? "error" : undefined),
    suspicion,
    step.flags.map((title) => pill("flag", title)),
    el("span.note.gist", { onclick: () => show(true) }, gistOf(step, 200)),
    report.labelling && labelButtons(shown, index),
  );
  const breaking = details.diagnosis?.sure && details.diagnosis.step === index;
  const card = el(`article.card.step.edge-${tone(step.reward)}${breaking ? ".breaking" : ""}`, { tabindex: -1, "data-step": index }, header, body);
  card.show = show;
  show(!folded);
  return card;
}

function gistOf(step, width) {
  const text = deedsOf(step).at(-1)?.[1] ?? "";
  return text.length > width ? `${text.slice(0, width)}…` : text;
}

function suspicionOf(diagnosis, index) {
  const [, chance] = diagnosis?.candidates.find(([step]) => step === index) ?? [];
  if (chance === undefined || (diagnosis.sure && chance < REMOTE_CHANCE)) return null;
  return diagnosis.sure && diagnosis.step === index ? pill("failure", "likely cause") : pill("candidate", `candidate, ${percent(chance)}`);
}

/** Beside another run's step, the scores are left out, so that what the two did stands out. */
function stepBody(step, facing, phrases, isBrief) {
  const deeds = deedsOf(step), theirs = facing ? deedsOf(facing) : [];
  const entries = [...step.did, ...step.got].map((entry) => {
    const [title, text] = entry, other = deeds.includes(entry) && (theirs[deeds.indexOf(entry)] ?? theirs.at(-1));
    const at = step.evidence ? text.indexOf(step.evidence) : -1;
    return [title, text, [
      ...(other ? differingRanges(text, other[1]) : []),
      ...rangesOf(text, phrases, "found"),
    ], at < 0 ? null : [at, at + step.evidence.length]];
  });
  const reasons = [["Suspected", step.blameReason], ["Reward", !isBrief && step.reason]].filter(([, text]) => text);
  return passages([...entries, ...reasons], !isBrief && stepValues(step));
}

function passages(entries, after) {
  const rows = entries.map((entry) => [el("dt", entry[0]), el("dd", passage(...entry))]);
  return el("dl.passages", rows, after && [el("dt", "Values"), after]);
}

/** A long text starts as a preview, which is of the place that is marked. */
function passage(title, text, ranges = [], evidence = null) {
  const whole = text.trim() ? text.trimEnd() : "(empty)";
  const marked = (from, to) => withMarks(whole.slice(from, to), ranges.map(([start, end, kind]) => [start - from, end - from, kind]));
  const piece = (from, to) => evidence
    ? [marked(from, evidence[0]), el("mark.evidence", { title: "The evidence" }, marked(...evidence)), marked(evidence[1], to)]
    : marked(from, to);
  const [first, last] = evidence ?? ranges[0] ?? [0, 0];
  const from = whole.slice(0, first).split("\n").length < PREVIEW_LINES && first < PREVIEW_CHARACTERS ? 0 : Math.max(0, first - 60);
  const to = Math.max(last, from + whole.slice(from, Math.max(from + PREVIEW_CHARACTERS, last + 60)).split("\n", PREVIEW_LINES).join("\n").length);
  const block = el(IN_WORDS.has(title) ? "div.words" : "pre");
  if (whole.length - (to - from) < 60) return fill(block, [piece(0, whole.length)]);
  const more = el("button.more", { type: "button" });
  const show = (all) => {
    fill(block, all ? [piece(0, whole.length)] : [from > 0 && "… ", piece(from, to), to < whole.length && " …"]);
    Object.assign(more, { textContent: all ? "Show less" : "Show all", ariaExpanded: all, onclick: () => show(!all) });
  };
  show(false);
  return [block, more];
}

function stepValues(step) {
  const value = (name, text, title) => el("span", { title }, `${name} `, el("b", text));
  const known = (name, title) => step[name] !== null && value(name, decimal(step[name]), title);
  return el("dd.values",
    step.retry && value("on a retry:", RETRY_ADVICE[step.retry], "What a retry should do with this step"),
    step.blame >= 0.005 && value("blame", percent(step.blame), "The chance that this step caused the failure"),
    known("credit", "Its share of the run's outcome"),
    known("advantage", "Against the other attempts at this task"),
    known("novelty", "Against the history, from 0 to 1"),
    Object.entries(step.scores).map(([name, score]) => value(name, decimal(score), "This scorer's value, on its own scale")),
  );
}

function focusStep(card) {
  card?.show(true);
  card?.focus({ preventScroll: true });
  card?.scrollIntoView();
}

/** The step in focus, or else the one that the diagnosis points at. */
const currentStep = () => document.activeElement.closest(".step") ?? currentView().querySelector(".suspect .step");

function moveBetweenSteps(by) {
  const cards = [...currentView().querySelectorAll(".timeline .step")];
  const at = cards.indexOf(document.activeElement.closest(".step"));
  focusStep(cards[Math.max(0, at + by)]);
}
