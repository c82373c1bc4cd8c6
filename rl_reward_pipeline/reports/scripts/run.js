// One run: its diagnosis, then its steps.

const FOLDED_FROM = 13; // steps

async function showRun(query, view) {
  const shown = await backend.openRun(query.get("id") ?? "");
  if (!shown) return void fill(view, unknownRun());
  const { run, details, others } = shown, { diagnosis, steps } = details;
  const passing = diagnosis && (await passingAttempt(shown));
  const phrases = query.getAll("find");
  const stands = (step, index) => run.candidates.includes(index) || step.evidence || step.flags.length || index === steps.length - 1;
  const cards = steps.map((step, index) => stepCard(shown, index, { phrases, folded: steps.length >= FOLDED_FROM && !stands(step, index) }));
  const jump = (index) => jumpTo(run, index, cards);
  Object.assign(view, { runId: run.id, candidates: run.candidates });
  fill(view, [
    el("header.heading",
      el("div.spread", backLink(), report.labelling && button(["Next worth labelling ", key("n")], labelNext)),
      el("h1", run.name),
      diagnosis && run.asked && el("p", run.asked),
      runFacts(shown),
    ),
    diagnosis && diagnosisCard(diagnosis, steps, jump),
    diagnosis && diagnosis.step !== null && suspectStep(shown, passing),
    el("div.run",
      el("div.stack.timeline", cards.length > 0 && timelineHeading(cards), runContext(details), cards.length
        ? [stepMap(run, steps, jump), cards]
        : emptyCard("No steps", "The log holds no turn of the agent for this run.")),
      el("aside.stack", otherAttempts(run, others), readingGuide(details)),
    ),
  ]);
  return cards.find((card) => card.dataset.step === query.get("step"));
}

/** The one that the fix names, or else the best. */
function passingAttempt({ details, others }) {
  const passed = others.filter((one) => one.label === "success").sort((a, b) => b.reward - a.reward);
  const chosen = passed.find((one) => details.diagnosis.fix.includes(` ${one.name},`)) ?? passed[0];
  return chosen && backend.openRun(chosen.id);
}

function backLink() {
  const [href, title] = memory.back ?? (byId("view-runs") ? ["#runs", "Runs"] : ["#", "Comparison"]);
  return el("a.note", { href }, `← ${title}`);
}

function unknownRun() {
  return [
    el("header.heading", backLink(), el("h1", "Run not found")),
    emptyCard("There is no such run here", backend.whereRunsAre, " ", byId("view-runs") && el("a", { href: "#runs" }, "Search the runs")),
  ];
}

function runFacts({ run, details: { outcome, finalOutcome } }) {
  const shaped = finalOutcome !== outcome ? `, shaped to ${Number(finalOutcome?.toPrecision(4))}` : "";
  const team = run.runner && !run.by.includes(run.runner) ? `, as ${run.runner}` : "";
  const facts = [
    `Task ${run.task}`,
    report.namesAgents && `By ${run.by.join(", ")}${team}`,
    run.finished,
    counted(run.steps, "step"),
    outcome !== null && `Outcome ${outcome}${shaped}`,
    run.reward !== null && `Mean reward ${decimal(run.reward)}`,
  ];
  return el("div.facts", outcomePill(run), facts.map((fact) => fact && el("span", fact)));
}

function runContext({ instructions, prompt, error, labelReason, findings }) {
  const entries = [["Told", instructions], ["Asked", prompt], ["Ending", labelReason], ["Error", error], ...findings.map((text) => ["Finding", text])];
  const known = entries.filter(([, text]) => text);
  return known.length > 0 && el("div.card", passages(known));
}

function jumpTo(run, index, cards) {
  const href = address("run", { id: run.id, step: index });
  const onclick = (event) => {
    event.preventDefault();
    history.replaceState(null, "", href);
    focusStep(cards[index]);
  };
  return { href, onclick };
}

function diagnosisHeadline({ sure, step, candidates }) {
  if (!sure) return "The cause is unclear";
  return [`Likely broke at step ${step} `, el("span.note", `${percent(candidates.find(([one]) => one === step)?.[1] ?? 1)} chance`)];
}

function diagnosisCard(diagnosis, steps, jump) {
  const { sure, step, evidence, evidenceStep } = diagnosis;
  const others = diagnosis.candidates.filter(([one]) => !sure || one !== step);
  const areRemote = sure && others.every(([, chance]) => chance < REMOTE_CHANCE);
  const candidates = others.map(([one, chance]) => el("li",
    el("a", jump(one), `Step ${one}`), " ", el("span.note", percent(chance)), " ", !areRemote && (steps[one].blameReason || el("code", gistOf(steps[one], 90)))));
  const entries = [
    ["Kind", [el("b", diagnosis.title), diagnosis.harness && " (not the agent's fault)"]],
    ["Why", diagnosis.cause],
    ["Evidence", evidence && evidenceStep !== step && [el("mark.evidence", evidence), " ", evidenceStep !== null && el("a", jump(evidenceStep), `in step ${evidenceStep}`)]],
    [sure ? "Or else" : "Candidates", candidates.length > 0 && el(`ul.candidates${areRemote ? ".actions" : ""}`, candidates)],
    ["Fix", diagnosis.fix],
    ["By", diagnosis.by],
    ["Note", diagnosis.note],
  ];
  return el(`div.verdict.diagnosis.${sure ? "broke" : "unclear"}`, el("span.sign", { "aria-hidden": true }, sure ? "!" : "?"), el("div",
    el("h2", diagnosisHeadline(diagnosis)),
    el("dl.passages", entries.map(([title, value]) => value && [el("dt", title), el("dd", value)])),
  ));
}

/** The step most suspected, facing what a passing attempt did in its place; and where the two part, if that is earlier. */
function suspectStep(shown, passing) {
  const { diagnosis: { step, sure }, steps } = shown.details;
  const title = sure ? "The step" : "The first candidate";
  if (!passing?.details.steps.length) return [el("h2", title), el("div.suspect", stepCard(shown, step))];
  const facing = counterpart(step, steps, passing.details.steps);
  const { rows, parting } = linedUp([shown, passing]);
  const partsEarlier = parting >= 0 && parting < rows.findIndex(([own]) => own === step);
  const sides = (indexes) => facingSteps([shown, passing], indexes, ["This run", `${passing.run.name}, which passed`]);
  return [
    el("div.spread",
      el("h2", `${title}, beside an attempt that passed`),
      el("a", { href: address("compare", { id: shown.run.id, with: passing.run.id }) }, "Both runs side by side"),
    ),
    el("div.sides.suspect", sides([step, facing])),
    partsEarlier && [el("h2", "The two part in substance before that"), el("div.sides", sides(rows[parting]))],
  ];
}

function timelineHeading(cards) {
  const showAll = (open) => () => cards.forEach((card) => card.show(open));
  return el("div.spread", el("h2", "Every step"), el("span", button("Open all", showAll(true), "button.more"), " · ", button("Fold all", showAll(false), "button.more")));
}

/** Only the weakest step is a tab stop, so that a long run is no trap for the keyboard. */
function stepMap(run, steps, jump) {
  const links = steps.map(({ reward }, index) => {
    const title = `Step ${index}, reward ${decimal(reward)}`;
    const attributes = { ...jump(index), title, "aria-label": title, tabindex: index === run.weakest ? 0 : -1 };
    const suspected = run.sure ? index === run.weakest : run.candidates.includes(index);
    return el(`a.${tone(reward)}${suspected ? ".breaking" : ""}`, attributes, el("span", index));
  });
  return el(`nav.map${steps.length > 30 ? ".dense" : ""}`, { "aria-label": "Steps" }, links);
}

function otherAttempts(run, others) {
  const items = others.map((other) => el("li",
    el("a", { href: address("run", { id: other.id }) }, other.name),
    el("div.spread",
      el("span", outcomePill(other), " ", rewardStrip(other.strip)),
      el("a", { href: address("compare", { id: run.id, with: other.id }), "aria-label": `Compare with ${other.name}` }, "Compare"),
    ),
  ));
  return el("div.card", el("h3", "Other attempts"), items.length ? el("ul.attempts", items) : el("p.note", "None here."));
}

function readingGuide({ advantageReason }) {
  const keys = (letters, meaning) => el("li", [...letters].map((letter) => [key(letter), " "]), meaning);
  return el("div.card.note",
    el("p.legend", "Reward: poor", rewardStrip([0, 0.3, 0.5, 0.7, 1]), "good"),
    el("p", el("mark.evidence", "The evidence"), ", and ", el("mark.differs", "words that differ"), " from the other attempt."),
    advantageReason && el("p", `Advantage: ${advantageReason}`),
    el("ul.keys",
      keys("jk", "next and previous step"),
      keys("123", "the candidates"),
      report.labelling && [keys("cgb", "cause, good, bad"), keys("xu", "no label, undo"), keys("n", "next worth labelling")],
    ),
  );
}

function goToCandidate(place) {
  const cards = [...currentView().querySelectorAll(".timeline .step")];
  focusStep(cards[currentView().candidates?.[place]]);
}
