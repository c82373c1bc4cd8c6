// One step of a timeline.

const PREVIEW_CHARACTERS = 300;
const PREVIEW_LINES = 5;
const IN_WORDS = new Set(["Said", "Thought", "Reply", "Asked", "Ending", "Finding", "Why"]);
const RETRY_ADVICE = { skip: "skip it", verify_first: "verify first", retry: "run it again" };

function stepCard(run, step, index, side) {
  const breaking = Boolean(run.blame) && index === run.weakest;
  const header = el("header",
    side && el("span.note.side", side),
    el("h3", `Step ${index}`),
    el(`span.reward.${tone(step.reward)}`, { title: "Reward, from 0 to 1" }, decimal(step.reward)),
    el("code.tool", step.tool),
    run.agents.length > 1 && el("span.note", step.agent),
    ["failed", "not_reached"].includes(step.status) && pill(step.status),
    breaking && el("span.pill.failure", "likely cause"),
    markButtons(run, index),
  );
  return el(`article.card.step${breaking ? ".breaking" : ""}`, { tabindex: -1, "data-step": index },
    header,
    passages([...step.did, ...step.got, ["Why", step.reason]], stepValues(step)),
    el(`span.edge.${tone(step.reward)}`),
  );
}

function passages(entries, after) {
  const rows = entries.map(([title, text]) => [el("dt", title), el("dd", passage(title, text))]);
  return el("dl.passages", rows, after && [el("dt", "Values"), after]);
}

function passage(title, text) {
  const whole = text.trim() ? text.trimEnd() : "(empty)";
  const wordEnd = Math.max(0, whole.slice(PREVIEW_CHARACTERS, PREVIEW_CHARACTERS + 20).indexOf(" "));
  const start = whole.slice(0, PREVIEW_CHARACTERS + wordEnd).split("\n", PREVIEW_LINES).join("\n");
  const block = el(IN_WORDS.has(title) ? "div.words" : "pre", whole);
  if (whole.length - start.length < 40) return block;
  const button = el("button.more", { type: "button" });
  const show = (all) => {
    block.textContent = all ? whole : `${start} …`;
    button.textContent = all ? "Show less" : "Show all";
    button.setAttribute("aria-expanded", all);
    button.onclick = () => show(!all);
  };
  show(false);
  return [block, button];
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
  card?.focus({ preventScroll: true });
  card?.scrollIntoView();
}

/** j and k move between steps; g and b mark the one in focus. */
function stepKeys({ key }) {
  const current = document.activeElement.closest(".step");
  if (key === "g" || key === "b") current?.querySelector(`[value="${key === "g" ? "good" : "bad"}"]`).click();
  if (key !== "j" && key !== "k") return;
  const cards = [...document.querySelectorAll(".view:not([hidden]) .step:not(details:not([open]) *)")];
  focusStep(cards[cards.indexOf(current) + (key === "j" ? 1 : -1)]);
}
