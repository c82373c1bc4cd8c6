// Two attempts side by side, with like steps lined up.

const MOST_PAIRS = 4_000_000;

async function showComparison(query, view) {
  const runs = await loadRuns();
  const pair = ["id", "with"].map((name) => runs.find((run) => run.id === query.get(name)));
  if (pair.includes(undefined)) return void fill(view, unknownRun());
  const details = await Promise.all(pair.map(loadDetails));
  const steps = details.map((one) => one.steps);
  const rows = alignSteps(...steps);
  const body = el(`div.stack${rows.length > LONG_RUN ? ".long" : ""}`, comparedRows(pair, steps, rows));
  const toCause = (side) => () => focusStep(body.querySelector(`.sides > .breaking:nth-child(${side + 1})`));
  const heads = pair.map((run, side) => el("div.card",
    el("h2", el("a", { href: address("run", { id: run.id }) }, run.name)),
    runFacts(run, details[side]),
    run.blame !== null && el("p",
      el("button.more.cause", { type: "button", onclick: toCause(side) }, `Likely broke at step ${run.weakest}`),
      `: ${details[side].blameReason}`,
    ),
  ));
  fill(view, [
    el("header.heading",
      el("a.note", { href: address("run", { id: pair[0].id }) }, "← Back to the run"),
      el("h1", "Two attempts compared"),
      el("p", pair[0].asked),
    ),
    el("div.sides", heads),
    body,
  ]);
}

/** What a step did. Wording differs between attempts, so a step with a call is known by that alone. */
function actionOf(step) {
  return (step.action ??= JSON.stringify([step.tool, callsOf(step).length ? callsOf(step) : step.did]));
}

const callsOf = (step) => step?.did.filter(([title]) => !IN_WORDS.has(title)) ?? [];

/** Pairs of indexes, null where one side has no like step: the alignment with the most in common. */
function alignSteps(left, right) {
  if (left.length * right.length > MOST_PAIRS) {
    const length = Math.max(left.length, right.length);
    return Array.from({ length }, (_, at) => [left, right].map((steps) => (at < steps.length ? at : null)));
  }
  const likeness = (i, j) => (actionOf(left[i]) === actionOf(right[j]) ? 8 : left[i].tool === right[j].tool ? 3 : 1);
  const best = Array.from({ length: left.length + 1 }, () => new Uint32Array(right.length + 1));
  for (let i = left.length - 1; i >= 0; i--) {
    for (let j = right.length - 1; j >= 0; j--) {
      best[i][j] = Math.max(best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + likeness(i, j));
    }
  }
  const rows = [];
  for (let i = 0, j = 0; i < left.length || j < right.length; ) {
    const both = i < left.length && j < right.length;
    if (both && best[i][j] === best[i + 1][j + 1] + likeness(i, j)) rows.push([i++, j++]);
    else if (both ? best[i][j] === best[i + 1][j] : i < left.length) rows.push([i++, null]);
    else rows.push([null, j++]);
  }
  return rows;
}

/** Steps with the same action and result are folded away, unless one of them broke its run. */
function comparedRows(pair, steps, rows) {
  let parted = false;
  return rows.map((indexes) => {
    const [left, right] = indexes.map((index, side) => steps[side][index]);
    const sides = el("div.sides", indexes.map((index, side) => index === null
      ? el("div.gap.note", "No matching step")
      : stepCard(pair[side], steps[side][index], index, pair[side].name)));
    const same = left && right && actionOf(left) === actionOf(right) && String(left.got) === String(right.got);
    if (same) {
      const place = indexes[0] === indexes[1] ? `Step ${indexes[0]}` : `Steps ${indexes.join(" and ")}`;
      const open = sides.querySelector(".breaking") ? { open: "" } : {};
      return el("details.same", open, el("summary", `${place}: the same action and result `, el("code", left.tool)), sides);
    }
    if (parted || String(callsOf(left)) === String(callsOf(right))) return sides;
    parted = true;
    return [el("h2.parting", "Their actions first differ here"), sides];
  });
}
