// Drawing one chart with Plotly.
const DAY = 86400000;
const GRID = { gridcolor: "#edf0f4", zerolinecolor: "#c9cfd8", automargin: true };
const LETTER = 7; // pixels, in a legend. A Chinese one takes two

const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const breadth = (text) => [...text].reduce((sum, letter) => sum + (letter > "\u2e7f" ? 2 : 1), 0) * LETTER;
// Plotly reads a few tags and placeholders in names, and turns entities back into their letters.
const inert = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll("%{", "%\u200b{");

function wrapped(name, room) {
  const short = name.length <= 110 ? name : `${name.slice(0, 50)}…${name.slice(-55)}`;
  const lines = [""];
  for (const word of short.match(/[^\s,，]{1,20}[\s,，]*|[\s,，]+/gu) ?? []) {
    if (lines.at(-1) && breadth(lines.at(-1) + word.trimEnd()) > room) lines.push("");
    lines.push(lines.pop() + word);
  }
  return lines;
}

function traceOf(line, chart, arrays, name) {
  const x = Array.from(new Int32Array(bytes(arrays[line.x]).buffer), (at) => (chart.xTitle ? at : at * DAY));
  return {
    name,
    type: line.style === "bars" ? "bar" : "scatter",
    x,
    y: Array.from(new Float32Array(bytes(arrays[line.y]).buffer)),
    yaxis: line.panel ? `y${line.panel + 1}` : "y",
    visible: line.hidden ? "legendonly" : true,
    mode: ["buy", "sell"].includes(line.style) ? "markers" : "lines",
    marker: { color: line.colour, size: x.length > 100 ? 4 : 8, symbol: line.style === "buy" ? "triangle-up" : "triangle-down" },
    line: { color: line.colour, width: line.style === "stacked" ? 0 : 1.5, dash: { dashed: "dash", dotted: "dot" }[line.style] },
    yhoverformat: chart.percent ? ".2%" : chart.xTitle ? ".3f" : ",.7~r",
    ...(line.style === "stacked" ? { stackgroup: "all", fillcolor: line.colour } : {}),
  };
}

// Plotly's own steps crowd a logarithmic axis that spans about a decade.
function logStep(values) {
  const decades = Math.log10(values.reduce((one, other) => Math.max(one, other)) / values.reduce((one, other) => Math.min(one, other)));
  return decades > 3 ? 1 : decades > 0.7 ? "D2" : null;
}

function lineChart(chart, arrays, width) {
  const names = chart.lines.map((line) => wrapped(line.name, width - 70));
  const traces = chart.lines.map((line, place) => traceOf(line, chart, arrays, names[place].map(inert).join("<br>")));
  const perRow = Math.max(1, Math.floor((width - 10) / (50 + Math.max(...names.flat().map(breadth)))));
  const legendRows = perRow > 1 ? Math.ceil(names.length / perRow) : names.flat().length;
  const stacked = chart.panels > 1;
  const dates = {
    type: "date", hoverformat: "%Y-%m-%d", anchor: stacked ? `y${chart.panels}` : "y",
    tickformatstops: [{ dtickrange: [null, 27 * DAY], value: "%Y-%m-%d" }, { dtickrange: [27 * DAY, null], value: "%Y-%m" }],
  };
  const legendHeight = stacked ? 0 : 20 * legendRows + 10;
  const layout = {
    height: stacked ? 90 * chart.panels + 40 : 260 + legendHeight,
    margin: { l: 10, r: 20, t: 10, b: (chart.xTitle ? 45 : 28) + legendHeight },
    showlegend: !stacked,
    hovermode: "x unified",
    hoverlabel: { namelength: width > 600 ? 70 : 22 },
    legend: { orientation: "h", xref: "container", x: 0, yref: "container", y: 0, yanchor: "bottom", maxheight: 0.9, traceorder: "normal" },
    xaxis: { ...GRID, tickangle: 0, nticks: Math.floor(width / 90), ...(chart.xTitle ? { title: { text: chart.xTitle, font: { size: 11 } } } : dates) },
  };
  for (let panel = 0; panel < chart.panels; panel++) {
    const title = stacked ? traces[panel].name : chart.log ? CHART_WORDS["logarithmic scale"] : "";
    layout[panel ? `yaxis${panel + 1}` : "yaxis"] = {
      ...GRID,
      type: chart.log ? "log" : "linear",
      fixedrange: true, // it follows the days in view
      dtick: chart.log ? logStep(traces.filter((trace) => trace.visible === true).flatMap((trace) => trace.y)) : null,
      minorloglabels: "complete",
      tickformat: chart.percent ? ".2~%" : ",.7~r",
      domain: [1 - (panel + (stacked ? 0.88 : 1)) / chart.panels, 1 - panel / chart.panels],
      title: { text: title, font: { size: 10 } },
    };
  }
  return [traces, layout];
}

function heatMap(grid, width) {
  const [xTitle, yTitle, [row, column]] = [inert(grid.xTitle), inert(grid.yTitle), grid.chosen];
  const trace = {
    type: "heatmap", x: grid.x.map(inert), y: grid.y.map(inert), z: grid.z, zmid: grid.centre, reversescale: grid.reversed, xgap: 1, ygap: 1,
    colorscale: [[0, "#3f7fd4"], [0.5, "#f7f7f7"], [1, "#e8963a"]], colorbar: { thickness: 10 },
    texttemplate: width / grid.x.length > 48 ? "%{z:.3f}" : "", textfont: { size: 10 },
    hovertemplate: `${xTitle} %{x}<br>${yTitle} %{y}<br>%{z:.4f}<extra></extra>`,
  };
  const axis = (text) => ({ type: "category", title: { text }, automargin: true, showgrid: false });
  const outline = { type: "rect", x0: column - 0.5, x1: column + 0.5, y0: row - 0.5, y1: row + 0.5, line: { width: 3, color: "#1c2430" } };
  return [[trace], { height: 300, margin: { l: 10, r: 10, t: 10, b: 25 }, xaxis: axis(xTitle), yaxis: axis(yTitle), shapes: [outline] }];
}

function fitToDaysInView(element) {
  const { xaxis } = element.layout;
  const asNumber = (end) => (typeof end === "string" ? Date.parse(`${end.slice(0, 10)}Z`) : end);
  const [first, last] = xaxis.range.map(asNumber);
  const changes = {};
  for (const axis of new Set(element.data.map((trace) => trace.yaxis))) {
    const name = axis.replace("y", "yaxis");
    const shown = element.data.filter((trace) => trace.yaxis === axis && trace.visible === true);
    const values = shown.flatMap((trace) => trace.y.filter((y, at) => trace.x[at] >= first && trace.x[at] <= last && isFinite(y)));
    const isLog = element.layout[name].type === "log";
    if (isLog && values.length) Object.assign(changes, { [`${name}.dtick`]: logStep(values), [`${name}.tickmode`]: logStep(values) ? "linear" : "auto" });
    if (xaxis.autorange || !values.length || shown.some((trace) => trace.stackgroup || trace.type === "bar")) {
      changes[`${name}.autorange`] = true;
      continue;
    }
    const scaled = isLog ? Math.log10 : Number;
    const [low, high] = [Math.min, Math.max].map((pick) => scaled(values.reduce((one, other) => pick(one, other))));
    const margin = (high - low) / 20 || Math.abs(high) / 100 || 0.01;
    changes[`${name}.range`] = [low - margin, high + margin];
  }
  Plotly.relayout(element, changes);
}

function drawChart(element, chart, arrays, width) {
  const [traces, layout] = chart.grid ? heatMap(chart.grid, width) : lineChart(chart, arrays, width);
  const shared = {
    width,
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#1c2430" },
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
  };
  const config = {
    displaylogo: false,
    showTips: false,
    toImageButtonOptions: { filename: chart.title, scale: 2 },
    modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
    locale: "page",
    locales: { page: { dictionary: CHART_WORDS } },
  };
  element.style.height = `${layout.height}px`;
  const drawn = Plotly.newPlot(element, traces, { ...shared, ...layout }, config);
  if (!chart.grid) {
    element.on("plotly_relayout", (change) => Object.keys(change).some((key) => key.startsWith("xaxis")) && fitToDaysInView(element));
    element.on("plotly_restyle", () => fitToDaysInView(element));
  }
  return drawn;
}
