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
      else node.setAttribute(name, value);
    }
  }
  return fill(node, children);
}

function fill(node, children) {
  node.replaceChildren();
  for (const child of children.flat(2)) {
    if (child || child === 0) node.append(child);
  }
  return node;
}

const address = (view, query) => `#${view}?${new URLSearchParams(query)}`;
const decimal = (value) => (value === null ? "–" : value.toFixed(2).replace(/^-(?=.*[1-9])/, "−").replace("-", ""));
const percent = (share) => `${Math.round(100 * share)}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const tone = (reward) => (reward === null ? "tone-none" : `tone-${Math.min(4, Math.floor(5 * reward))}`);
const pill = (word) => el(`span.pill.${word}`, word.replace("_", " "));
const emptyCard = (title, ...text) => el("div.card.empty", el("h2", title), el("p", ...text));

function rewardStrip(rewards) {
  return el("span.strip", { "aria-hidden": true }, rewards.map((reward) => el(`i.${tone(reward)}`)));
}

function table(selector, titles, rows) {
  const head = el("thead", el("tr", titles.map((title) => el("th", title))));
  const body = el("tbody", rows.map((cells) => el("tr", cells.map((cell) => el("td", cell)))));
  return el("div.card.flush", el(selector, head, body));
}
