// Building the page. Strings only ever become text nodes, so a log cannot add markup.

const byId = (id) => document.getElementById(id);

/** `el("a.button", {href}, "Open")`. Children that are null, false or "" are left out. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith("on")) node[name] = value;
      else if (value !== false) node.setAttribute(name, value);
    }
  }
  return fill(node, children);
}

function fill(node, children) {
  node.replaceChildren();
  for (const child of children.flat(3)) {
    if (child || child === 0) node.append(child);
  }
  return node;
}

const address = (view, query) => `#${view}?${new URLSearchParams(query)}`;
const decimal = (value) => (value === null ? "–" : value.toFixed(2).replace(/^-(?=.*[1-9])/, "−").replace("-", ""));
const percent = (share) => `${Math.round(100 * share)}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const tone = (reward) => (reward === null ? "tone-none" : `tone-${Math.min(4, Math.floor(5 * reward))}`);
const pill = (word, text = word.replace("_", " ")) => el(`span.pill.${word}`, text);
const outcomePill = (run) => pill(run.label, report.outcomes[run.label]);
const button = (text, onclick, selector = "button") => el(selector, { type: "button", onclick }, text);
const key = (letter) => el("kbd", letter);
const emptyCard = (title, ...text) => el("div.card.empty", el("h2", title), el("p", ...text));

function rewardStrip(rewards) {
  return el("span.strip", { "aria-hidden": true }, rewards.map((reward) => el(`i.${tone(reward)}`)));
}

function table(selector, titles, rows) {
  const head = el("thead", el("tr", titles.map((title) => el("th", title))));
  const body = el("tbody", rows.map((cells) => el("tr", cells.map((cell) => el("td", cell)))));
  return el("div.card.flush", el(selector, head, body));
}

/** The text, with each range `[start, end, class]` in a `mark`. Where two overlap, the earlier wins. */
function withMarks(text, ranges) {
  const pieces = [];
  let done = 0;
  for (const [start, end, kind] of ranges.toSorted((a, b) => a[0] - b[0])) {
    const [from, to] = [Math.max(start, done), Math.min(end, text.length)];
    if (from >= to) continue;
    pieces.push(text.slice(done, from), el(`mark.${kind}`, text.slice(from, to)));
    done = to;
  }
  return [...pieces, text.slice(done)];
}

function rangesOf(text, phrases, kind) {
  return phrases.filter(Boolean).flatMap((phrase) => {
    const pattern = new RegExp(phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
    return [...text.matchAll(pattern)].map((found) => [found.index, found.index + found[0].length, kind]);
  });
}

let toastTimer;

function toast(...children) {
  fill(byId("toast"), children).hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), 8000);
}

function showProblem(error) {
  Object.assign(byId("problem"), { textContent: error.message, hidden: false });
}
