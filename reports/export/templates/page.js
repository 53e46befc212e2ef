// Showing the chosen result, on the screen and on paper.
const PAPER_WIDTH = 690; // pixels between the margins of A4 or Letter, upright
const ORDERS_AT_ONCE = 200;
const MOST_PRINTED = 20; // results, past which only the ranking prints them all
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);
const state = { data: null, chosen: Number(document.body.dataset.lead), round: 0, waitingOrders: [] };

function showOwnRows(card) {
  const owner = card.dataset;
  for (const table of all("[data-scope]")) {
    const { scope, marks } = table.dataset;
    const rows = all("tbody tr", table);
    for (const row of rows) {
      row.hidden = scope !== "run" && scope in row.dataset && row.dataset[scope] !== owner[scope];
      row.classList.toggle("picked", ["run", "instrument"].includes(scope) && row.dataset[marks] === owner[marks]);
    }
    table.hidden = rows.every((row) => row.hidden);
    table.classList.toggle("crowded", scope === "instrument" && new Set(rows.map((row) => row.hidden || row.dataset.result)).size > MOST_PRINTED);
  }
  for (const part of all("#verdicts > *, #rules > *")) part.hidden = part.dataset.result !== owner.result;
  for (const label of all(".whose")) label.textContent = card.getAttribute(`data-name-${label.dataset.of}`);
}

function scrollToOwnRows() {
  for (const row of all(".picked")) {
    const box = row.closest(".wide");
    const top = row.getBoundingClientRect().top - box.getBoundingClientRect().top;
    if (top < 50 || top + row.offsetHeight > box.clientHeight) box.scrollTop += top - box.clientHeight / 2;
  }
}

function showMoreOrders() {
  const [body, headers] = [one("#table-orders tbody"), all("#table-orders th")];
  for (const [kind, ...cells] of state.waitingOrders.splice(0, ORDERS_AT_ONCE)) {
    const row = Object.assign(body.insertRow(), { className: kind });
    cells.forEach((textContent, place) => {
      const cell = Object.assign(row.insertCell(), { textContent, className: headers[place].className });
      cell.dataset.column = headers[place].dataset.column;
    });
  }
}

function showOrders() {
  const { orders, cut } = state.data.results[state.chosen];
  const [kind, words] = [one("#order-kind").value, one("#order-words").value.toLowerCase().split(/\s+/)];
  const matches = ([own, ...cells]) => own.includes(kind) && words.every((word) => cells.join(" ").toLowerCase().includes(word));
  state.waitingOrders = orders.filter(matches);
  one("#order-count").value = one("#order-count").dataset.words.replace("#", `${state.waitingOrders.length} / ${orders.length}`);
  one("#orders-cut").textContent = cut;
  one("#table-orders tbody").replaceChildren();
  one("#table-orders .wide").scrollTop = 0;
  showMoreOrders();
}

function* ownCharts() {
  for (const figure of all(".figure:not([hidden])")) {
    yield [figure.querySelector(".chart"), state.data.charts[state.data.results[state.chosen].charts[figure.dataset.key]]];
  }
}

// One at a time, so that the page answers while the rest are drawn.
async function showCharts() {
  const [round, own] = [++state.round, state.data.results[state.chosen].charts];
  delete document.body.dataset.drawn;
  for (const figure of all(".figure")) {
    const chart = state.data.charts[own[figure.dataset.key]];
    figure.hidden = !chart;
    figure.querySelector("h3").textContent = figure.querySelector(".chart").ariaLabel = chart?.title ?? "";
    Plotly.purge(figure.querySelector(".chart"));
  }
  for (const [element, chart] of ownCharts()) {
    await drawChart(element, chart, state.data.arrays, element.clientWidth);
    await new Promise((resume) => setTimeout(resume));
    if (round !== state.round) return;
    if (document.body.classList.contains("starting")) {
      document.body.classList.remove("starting");
      scrollToOwnRows();
    }
  }
  document.body.dataset.drawn = "true";
}

function fitCharts() {
  const isOff = ([element]) => element.layout && Math.abs(element.layout.width - element.clientWidth) > 1;
  if (!document.body.classList.contains("paper") && [...ownCharts()].some(isOff)) showCharts();
}

function choose(place) {
  const card = one(`#verdicts > [data-result="${place}"]`);
  if (!card || !state.data) return;
  state.chosen = one("#picker").value = Number(place);
  showOwnRows(card);
  scrollToOwnRows();
  showOrders();
  showCharts();
}

// The browser lays out the paper as soon as this returns, so nothing here may wait.
function toPaper() {
  state.round++;
  document.body.className = "paper";
  const others = all("#verdicts > [hidden]").map((card) => Object.assign(card.cloneNode(true), { hidden: false }));
  all("#every-verdict > section").forEach((card) => card.remove());
  one("#every-verdict")?.append(...others);
  for (const table of all("table")) table.style.zoom = Math.min(1, PAPER_WIDTH / table.scrollWidth);
  for (const [element, chart] of ownCharts()) drawChart(element, chart, state.data.arrays, PAPER_WIDTH);
}

function toScreen() {
  document.body.classList.remove("paper");
  all("#every-verdict > section").forEach((card) => card.remove());
  for (const table of all("table")) table.style.zoom = "";
  showCharts();
}

async function start() {
  const named = () => location.hash.match(/^#result-(\d+)$/)?.[1];
  state.chosen = Number(named() ?? state.chosen);
  const packed = new Blob([bytes(one("#page-data").textContent)]).stream();
  state.data = await new Response(packed.pipeThrough(new DecompressionStream("gzip"))).json();
  choose(state.chosen in state.data.results ? state.chosen : 0);
  addEventListener("beforeprint", toPaper);
  addEventListener("afterprint", toScreen);
  addEventListener("hashchange", () => named() && choose(named()));
  addEventListener("resize", () => setTimeout(fitCharts, 200));
  one(".filters").addEventListener("input", showOrders);
  one("#table-orders .wide").addEventListener("scroll", ({ target }) => {
    if (target.scrollHeight - target.scrollTop < 3 * target.clientHeight) showMoreOrders();
  });
}

// A notebook shows the page in a frame, where following a link to a part would load the notebook itself.
document.addEventListener("click", (event) => {
  const [row, part] = [event.target.closest("#table-ranking tbody tr"), event.target.closest("nav .parts a")];
  if (row) choose(row.dataset.result);
  if (row && location.protocol !== "about:") history.replaceState(null, "", `#result-${state.chosen}`);
  if (row) one("#result").scrollIntoView({ block: "nearest" });
  if (part) one(part.hash).scrollIntoView();
  if (row || part) event.preventDefault();
});
one("#picker").addEventListener("change", ({ target }) => choose(target.value));
one(".filters").addEventListener("submit", (event) => event.preventDefault());
start();
