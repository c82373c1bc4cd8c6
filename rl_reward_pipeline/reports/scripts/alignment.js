// Lining two attempts up: which steps face each other, which words differ, and where they part.

const MOST_PAIRS = 1_000_000;
const MOST_COMPARED_STEPS = 250_000;
const TOKEN = /[\p{L}\p{N}_]+|\S/gu;

/** Pairs of indexes, null where one side has no counterpart: the order-keeping pairing with the most likeness. */
function align(leftCount, rightCount, likeness) {
  const best = Array.from({ length: leftCount + 1 }, () => new Float64Array(rightCount + 1));
  for (let i = leftCount - 1; i >= 0; i--) {
    for (let j = rightCount - 1; j >= 0; j--) {
      best[i][j] = Math.max(best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + likeness(i, j));
    }
  }
  const rows = [];
  for (let i = 0, j = 0; i < leftCount || j < rightCount; ) {
    const both = i < leftCount && j < rightCount;
    if (both && likeness(i, j) > 0 && best[i][j] === best[i + 1][j + 1] + likeness(i, j)) rows.push([i++, j++]);
    else if (both ? best[i][j] === best[i + 1][j] : i < leftCount) rows.push([i++, null]);
    else rows.push([null, j++]);
  }
  return rows;
}

/** Wording differs between attempts, so a step with a call is known by that alone. */
function deedsOf(step) {
  const calls = step.did.filter(([title]) => !IN_WORDS.has(title));
  return calls.length ? calls : step.did;
}

const wordsOf = (step) => (step.words ??= new Set(deedsOf(step).flatMap(([, text]) => text.slice(0, 2000).toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [])));
const sameCall = (a, b) => a.call !== null && a.call === b.call;
const sameTarget = (a, b) => a.writes.some((target) => b.writes.includes(target));

/** Two commands that write one file are counterparts, however unlike they read. */
function likenessOf(a, b) {
  if ((a.call === null) !== (b.call === null)) return 0;
  const [own, theirs] = [wordsOf(a), wordsOf(b)];
  let shared = 0;
  for (const word of own) shared += theirs.has(word);
  const wording = shared / (own.size + theirs.size - shared || 1);
  return 0.1 + 4 * sameCall(a, b) + 4 * sameTarget(a, b) + (a.tool === b.tool) + 0.5 * (a.changes === b.changes) + 3 * wording;
}

/** The other attempt's step most like this one; of equals, the one that worked, then the nearest in place. */
function counterpart(index, own, others) {
  const merit = (other, at) => likenessOf(own[index], other) - 1.5 * (other.status === "failed")
    - 0.3 * Math.abs((at + 1) / others.length - (index + 1) / own.length);
  const merits = others.map(merit);
  return others.length ? merits.indexOf(merits.reduce((a, b) => Math.max(a, b))) : null;
}

/** The suspect step of the left run is paired first, and the rest around it. */
function alignSteps(left, right, suspect) {
  const facing = suspect === null ? null : counterpart(suspect, left, right);
  const stretch = ([i, lastI], [j, lastJ]) => {
    const [a, b] = [left.slice(i, lastI), right.slice(j, lastJ)];
    const rows = a.length * b.length > MOST_COMPARED_STEPS
      ? Array.from({ length: Math.max(a.length, b.length) }, (_, at) => [a, b].map((side) => (at < side.length ? at : null)))
      : align(a.length, b.length, (x, y) => likenessOf(a[x], b[y]));
    return rows.map(([x, y]) => [x === null ? null : i + x, y === null ? null : j + y]);
  };
  if (facing === null) return stretch([0], [0]);
  return [...stretch([0, suspect], [0, facing]), [suspect, facing], ...stretch([suspect + 1], [facing + 1])];
}

/**
 * The first row that differs in substance, or -1. Looking around, rewording and a try that was refused leave
 * nothing behind. What counts is a sure cause, a lasting change made otherwise, and failing those, the last words.
 */
function partingRow(rows, left, right, cause) {
  const differs = (step, others) => step && !others.some((other) => sameCall(step, other));
  const lasts = (step, own, others) => step?.changes && step.status !== "failed" && differs(step, others)
    && (step.record || (others.some((other) => sameTarget(step, other)) && step === own.findLast((one) => one.status !== "failed" && sameTarget(step, one))));
  const first = rows.findIndex(([i, j]) =>
    (i !== null && i === cause && differs(left[i], right)) || lasts(left[i], left, right) || lasts(right[j], right, left));
  if (first >= 0) return first;
  const said = (step) => JSON.stringify(step && deedsOf(step));
  return said(left.at(-1)) === said(right.at(-1)) ? -1 : rows.length - 1;
}

/** Where `text` has words that `other` lacks. Texts with little in common get no marks, which would cover them. */
function differingRanges(text, other) {
  const [own, theirs] = [text, other].map((one) => [...one.matchAll(TOKEN)]);
  if (own.length * theirs.length > MOST_PAIRS) return [];
  const lone = align(own.length, theirs.length, (i, j) => Number(own[i][0] === theirs[j][0]))
    .filter(([, j]) => j === null).map(([i]) => i);
  const longer = Math.max(own.length, theirs.length);
  if (longer > 40 && own.length - lone.length < 0.55 * longer) return [];
  const ranges = [];
  lone.forEach((at, place) => {
    const end = own[at].index + own[at][0].length;
    if (lone[place - 1] === at - 1) ranges.at(-1)[1] = end;
    else ranges.push([own[at].index, end, "differs"]);
  });
  return ranges;
}
