// Drawing the charts of the page in view, with Chart.js.

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const UNITS = {
  percent: (value) => percent(value),
  decimal: (value) => decimal(value),
  count: (value) => value.toLocaleString("en"),
};
const CHART_FORMS = { time: timeChart, bars: barChart, intervals: intervalChart };

async function drawCharts(view) {
  const canvases = view.querySelectorAll("canvas");
  if (!canvases.length) return;
  await load(report.parts.charts);
  Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, color: colour("soft") });
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  for (const canvas of canvases) {
    const chart = report.charts[canvas.dataset.chart];
    if (chart.form === "intervals") canvas.parentNode.style.height = `${Math.max(150, 40 + 36 * chart.labels.length)}px`;
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, CHART_FORMS[chart.form](chart));
  }
}

function valueAxis(unit) {
  const ticks = { maxTicksLimit: 6, padding: 8, callback: UNITS[unit], precision: unit === "count" ? 0 : 2 };
  const range = unit === "count" ? {} : { max: 1 };
  return { min: 0, ...range, ticks, border: { display: false }, grid: { color: colour("line"), tickLength: 0 } };
}

function labelAxis(more) {
  const ticks = { maxRotation: 0, autoSkipPadding: 18 };
  return { ticks, grid: { display: false }, border: { color: colour("line") }, ...more };
}

function timeChart({ labels, series: [values, runs], unit, across }) {
  const stroke = colour(values.colour);
  const line = { data: values.values, borderColor: stroke, backgroundColor: stroke, borderWidth: 2, pointRadius: labels.length > 40 ? 1 : 2.5, clip: 6 };
  const time = { minUnit: "day", tooltipFormat: across === "Week" ? "'Week of' d MMM y" : "d MMM y", displayFormats: { day: "d MMM" } };
  const label = ({ raw, dataIndex }) => `${UNITS[unit](raw)} over ${counted(runs.values[dataIndex], "run")}`;
  return {
    type: "line",
    data: { labels, datasets: [line] },
    options: {
      interaction: { mode: "index", intersect: false },
      scales: { x: labelAxis({ type: "time", time }), y: valueAxis(unit) },
      plugins: { legend: { display: false }, tooltip: { displayColors: false, callbacks: { label } } },
    },
  };
}

function barChart({ labels, series, unit, across }) {
  const datasets = series.map((one) => ({
    label: one.name, data: one.values, backgroundColor: colour(one.colour),
    borderRadius: 2, maxBarThickness: 56, barPercentage: 0.95,
  }));
  const legend = { display: series.length > 1, align: "end", labels: { boxWidth: 10, boxHeight: 10 } };
  return {
    type: "bar",
    data: { labels, datasets },
    options: {
      interaction: { mode: "index", intersect: false },
      scales: { x: labelAxis({ title: { display: true, text: across } }), y: valueAxis(unit) },
      plugins: { legend },
    },
  };
}

function intervalChart({ labels, series, unit, mark }) {
  const [values, lows, highs] = series.map((one) => one.values);
  const show = UNITS[unit];
  const label = ({ dataIndex: at }) => `${show(values[at])} (${show(lows[at])} to ${show(highs[at])})`;
  const datasets = [
    { type: "line", data: values, showLine: false, pointRadius: 5, backgroundColor: colour("high"), borderWidth: 0, clip: 8 },
    { data: lows.map((low, at) => [low, highs[at]]), barThickness: 5, backgroundColor: colour("tone-3") },
  ];
  const tooltip = { displayColors: false, filter: (item) => item.datasetIndex === 0, callbacks: { label } };
  return {
    type: "bar",
    data: { labels, datasets },
    options: {
      indexAxis: "y",
      interaction: { mode: "index", axis: "y", intersect: false },
      scales: { x: valueAxis(unit), y: labelAxis({ ticks: { autoSkip: false, color: colour("ink") } }) },
      plugins: { legend: { display: false }, tooltip },
    },
    plugins: mark === null ? [] : [{ id: "mark", beforeDatasetsDraw: (chart) => drawMark(chart, mark) }],
  };
}

function drawMark({ ctx, chartArea, scales }, mark) {
  const x = scales.x.getPixelForValue(mark);
  ctx.save();
  ctx.strokeStyle = colour("soft");
  ctx.setLineDash([4, 4]);
  ctx.beginPath();
  ctx.moveTo(x, chartArea.top);
  ctx.lineTo(x, chartArea.bottom);
  ctx.stroke();
  ctx.restore();
}
