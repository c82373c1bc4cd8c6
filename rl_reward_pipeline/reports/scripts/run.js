// One run, as a timeline.

const LONG_RUN = 200;
const LISTED_ATTEMPTS = 50;

async function showRun(query, view) {
  const runs = await loadRuns();
  const run = runs.find((one) => one.id === query.get("id"));
  if (!run) return void fill(view, unknownRun());
  const details = await loadDetails(run);
  const others = runs.filter((one) => one.task === run.task && one !== run);
  const cards = details.steps.map((step, index) => stepCard(run, step, index));
  const timeline = el(`div.stack${cards.length > LONG_RUN ? ".long" : ""}`,
    runContext(details),
    cards.length ? [stepMap(run, details, cards), cards] : emptyCard("No steps", "The log holds no turn of the agent for this run."),
  );
  fill(view, [
    el("header.heading", el("a.note", { href: lastListing }, "← Runs"), el("h1", run.name), runFacts(run, details)),
    run.blame !== null && breakingStep(run, details, others, cards),
    el("div.run", timeline, el("aside.stack", otherAttempts(run, others), readingGuide(details))),
  ]);
  return cards[query.get("step")];
}

function unknownRun() {
  return [
    el("header.heading", el("h1", "Run not found")),
    emptyCard("This run is not in the report", el("code", "rl-reward task ID"), " shows any stored run. ", el("a", { href: "#runs" }, "List the runs")),
  ];
}

function runFacts(run, { outcome, finalOutcome }) {
  const shaped = finalOutcome !== outcome ? `, shaped to ${Number(finalOutcome?.toPrecision(4))}` : "";
  const facts = [
    outcome !== null && `Outcome ${outcome}${shaped}`,
    `Task ${run.task}`,
    report.namesAgents && `By ${run.agents[0]}`,
    run.day,
    counted(run.steps, "step"),
    run.reward !== null && `Mean reward ${decimal(run.reward)}`,
  ];
  return el("div.facts", pill(run.label), facts.map((fact) => fact && el("span", fact)));
}

function runContext({ prompt, error, labelReason, findings }) {
  const entries = [["Asked", prompt], ["Ending", labelReason], ["Error", error], ...findings.map((text) => ["Finding", text])];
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

function breakingStep(run, details, others, cards) {
  const success = others.filter((one) => one.label === "success").sort(falling("reward"))[0];
  return el("div.verdict.broke", el("span.sign", { "aria-hidden": true }, "!"), el("div",
    el("h2", `Likely broke at step ${run.weakest} `, el("span.note", `${percent(run.blame)} of the blame`)),
    el("p", el("code.tool", run.tool), " ", details.blameReason),
    run.error && el("p", el("code.error-text", run.error)),
    el("a.button", jumpTo(run, run.weakest, cards), `Go to step ${run.weakest}`),
    success && el("a.button", { href: address("compare", { id: run.id, with: success.id }) }, "Compare with a success"),
  ));
}

/** Only the weakest step is a tab stop, so that a long run is no trap for the keyboard. */
function stepMap(run, details, cards) {
  const links = details.steps.map(({ reward }, index) => {
    const weakest = index === run.weakest;
    const title = `Step ${index}, reward ${decimal(reward)}`;
    const attributes = { ...jumpTo(run, index, cards), title, "aria-label": title, tabindex: weakest ? 0 : -1 };
    return el(`a.${tone(reward)}${weakest && run.blame ? ".breaking" : ""}`, attributes, index);
  });
  return el("nav.map", { "aria-label": "Steps" }, links);
}

function otherAttempts(run, others) {
  const unlikeFirst = [...others].sort((a, b) => (a.label === run.label) - (b.label === run.label));
  const items = unlikeFirst.slice(0, LISTED_ATTEMPTS).map((other) => el("li",
    el("a", { href: address("run", { id: other.id }) }, other.name),
    el("div.spread",
      el("span", pill(other.label), " ", rewardStrip(other.strip)),
      el("a", { href: address("compare", { id: run.id, with: other.id }), "aria-label": `Compare with ${other.name}` }, "Compare"),
    ),
  ));
  const list = items.length ? el("ul.attempts", items) : el("p.note", "None in this report.");
  return el("div.card", el("h3", "Other attempts"), list);
}

function readingGuide({ advantageReason }) {
  const key = (letter) => el("kbd", letter);
  return el("div.card.note",
    el("p.legend", "Reward: poor", rewardStrip([0, 0.3, 0.5, 0.7, 1]), "good"),
    advantageReason && el("p", `Advantage: ${advantageReason}`),
    el("p", key("j"), " ", key("k"), " next and previous step", el("br"), key("g"), " ", key("b"), " mark it good or bad"),
  );
}
