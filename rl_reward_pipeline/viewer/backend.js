// The viewer's runs and labels, which the server holds.

async function ask(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error(`The viewer does not answer${options ? ", so nothing was saved" : ""}. Start rl-reward view again.`);
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const get = (path, query = {}) => ask(`${path}?${new URLSearchParams(query)}`);
const post = (path, value) => ask(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(value) });

function withTrustShown(answer) {
  for (const line of document.querySelectorAll("[data-trust]")) line.textContent = answer.trust;
  return answer;
}

const backend = {
  whereRunsAre: "Check its id. If it is new, rl-reward run scores it.",
  findRuns: (query, count, finish) => get("runs", [...query, ["count", count], ["finish", finish]]),
  openRun: (id) => get("run", { id }),
  setLabel: (id, step, label) => post("label", { id, step, label }).then(withTrustShown),
  nextToLabel: (passed) => post("next", { passed }),

  async listLabels() {
    const answer = withTrustShown(await get("labels"));
    fill(byId("label-place"), answer.place.split("`").map((text, at) => (at % 2 ? el("code", text) : text)));
    return answer;
  },

  start() {
    if (!byId("view-labels")) return;
    DRAWN_VIEWS.set("change", showChange);
    byId("import-labels").onchange = ({ target }) => inTurn(() => importLabels(target));
    byId("sides").onsubmit = (event) => {
      event.preventDefault();
      location.hash = address("change", queryOf(event.target));
    };
  },
};

async function importLabels(input) {
  const [file] = input.files;
  const content = btoa(Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => String.fromCharCode(byte)).join(""));
  input.value = "";
  const lines = await post("import", { name: file.name, content });
  fill(byId("import-result"), lines.map((line) => el("li", line)));
  await showLabels();
}

/** The server writes this part from the template that `compare --report` uses, which escapes all text. */
async function showChange(query) {
  fillForm(byId("sides"), query);
  const result = fill(byId("change-result"), [query.size > 0 && el("p.note", "Comparing…")]);
  if (!query.size) return;
  await get("change", query).then(
    ({ html }) => (result.innerHTML = html),
    (error) => fill(result, [el("p.notice", { role: "alert" }, error.message)]),
  );
}
