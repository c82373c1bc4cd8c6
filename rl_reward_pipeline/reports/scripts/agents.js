// Sorting the table of agents by the column that the address names.

async function showAgents(query) {
  const heads = [...byId("agent-table").tHead.rows[0].cells], [body] = byId("agent-table").tBodies;
  const column = heads.findIndex((head) => head.dataset.key === (query.get("sort") ?? "runs"));
  if (column < 0) return;
  const reversed = query.has("reversed");
  const figure = (row) => Number(row.cells[column].dataset.value || -Number.MAX_VALUE);
  const order = column ? (a, b) => figure(b) - figure(a) : (a, b) => a.cells[0].textContent.localeCompare(b.cells[0].textContent, "en", { numeric: true });
  body.append(...[...body.rows].sort((a, b) => (reversed ? -1 : 1) * order(a, b)));
  heads.forEach((head, at) => {
    head.ariaSort = at !== column ? null : (column === 0) === reversed ? "descending" : "ascending";
    head.firstChild.href = address("agents", { sort: head.dataset.key, ...(at === column && !reversed && { reversed: 1 }) });
  });
}
