// Two attempts side by side, with like steps lined up.

async function showSideBySide(query, view) {
  const pair = await Promise.all(["id", "with"].map((name) => backend.openRun(query.get(name) ?? "")));
  if (pair.includes(null)) return void fill(view, unknownRun());
  const { rows, parting } = linedUp(pair);
  const drawn = rows.map((indexes, at) => comparedRow(pair, indexes, at === parting, rows.length >= FOLDED_FROM));
  const toStep = (side, index) => () => focusStep(drawn[rows.findIndex((row) => row[side] === index)].children[side]);
  const heads = pair.map((shown, side) => {
    const { run, details: { diagnosis } } = shown;
    const suspects = diagnosis && (diagnosis.sure ? [diagnosis.step] : run.candidates).map((step) => [" ", button(`step ${step}`, toStep(side, step), "button.more.cause")]);
    return el("div.card",
      el("h2", el("a", { href: address("run", { id: run.id }) }, run.name)),
      runFacts(shown),
      diagnosis && el("p", el("b", diagnosis.sure ? "Likely broke at" : `The cause is unclear.${suspects.length ? " Candidates:" : ""}`), suspects),
      diagnosis && el("p", diagnosis.cause),
    );
  });
  view.runId = query.get("id");
  const partingCard = () => drawn[parting].querySelector(".step");
  fill(view, [
    el("header.heading", backLink(), el("h1", "Two attempts side by side"), el("p", pair[0].run.asked)),
    el("div.sides", heads),
    el("p", parting < 0 ? "They made the same changes and ended with the same words." : button("Go to where they part", () => focusStep(partingCard()))),
    el("div.stack.timeline", drawn.map((row, at) => [at === parting && el("h2.parting", "Here they part in substance"), row])),
  ]);
}

/** The failed run leads, whichever side it is on. */
function linedUp(pair) {
  const swapped = !pair[0].details.diagnosis && Boolean(pair[1].details.diagnosis);
  const [{ steps: left, diagnosis }, { steps: right }] = (swapped ? pair.toReversed() : pair).map((one) => one.details);
  const cause = diagnosis?.sure ? diagnosis.step : null;
  const rows = alignSteps(left, right, cause);
  return { rows: swapped ? rows.map((row) => row.toReversed()) : rows, parting: partingRow(rows, left, right, cause) };
}

/** Steps that made the same call or changed nothing are folded, and in a long run all are; never a suspect. */
function comparedRow(pair, indexes, isParting, isLong) {
  const steps = indexes.map((index, side) => pair[side].details.steps[index]);
  const suspected = indexes.some((index, side) => pair[side].run.candidates.includes(index));
  const matters = steps.some((step) => step?.changes) && !(steps[0] && steps[1] && sameCall(...steps));
  const folded = !isParting && !suspected && (isLong || !matters);
  return el("div.sides", facingSteps(pair, indexes, pair.map(({ run }) => run.name), folded));
}

function facingSteps(pair, indexes, captions, folded = false) {
  const steps = indexes.map((index, side) => pair[side].details.steps[index]);
  return indexes.map((index, side) => index === null
    ? el("div.gap.note", "No such step in this run")
    : stepCard(pair[side], index, { caption: captions[side], facing: steps[1 - side], folded }));
}
