// Gives a chart's values at the pointer, or at a place that the arrow keys choose.

const tip = Object.assign(document.createElement("output"), { id: "readout", hidden: true });
const rule = Object.assign(document.createElement("div"), { id: "rule", hidden: true });
document.body.append(tip, rule);
let shown = { chart: null, index: 0 };

function read(chart) {
  const data = JSON.parse(chart.dataset.readout);
  const series = Object.entries(data.series);
  const known = (series[0]?.[1] ?? []).map((_, n) => n).filter((n) => series.some(([, v]) => v[n] !== null));
  return { ...data, series, known };
}

function placeWords(data, at) {
  if (data.across !== "time") return `${Number(at.toPrecision(5))} ${data.across}`;
  const start = new Date(1000 * (at - data.step / 2)).toISOString().slice(0, 16).replace("T", " ");
  return `${start} UTC, ${data.step / 3600} h`;
}

function show(chart, data, index) {
  if (index === undefined) return hide();
  const box = chart.getBoundingClientRect();
  const at = data.first + index * data.step;
  const share = Math.min(1, Math.max(0, (at - data.low) / (data.high - data.low)));
  const reach = Math.max(1, (100 * data.step) / (data.high - data.low));
  const values = data.series.filter(([, v]) => v[index] !== null).map(([name, v]) => `${name}: ${v[index]} ${data.unit}`);
  const marks = [...chart.querySelectorAll(".marker")].filter((one) => Math.abs(one.dataset.at - 100 * share) <= reach);
  tip.textContent = [placeWords(data, at), ...values, ...marks.map((one) => one.textContent)].join("\n");
  tip.hidden = rule.hidden = false;
  const x = box.left + share * box.width;
  Object.assign(rule.style, { left: `${x}px`, top: `${box.top}px`, height: `${box.height}px` });
  Object.assign(tip.style, { left: `${share > 0.5 ? x - tip.offsetWidth - 10 : x + 10}px`, top: `${box.top}px` });
  shown = { chart, index };
}

function hide() {
  tip.hidden = rule.hidden = true;
}

function point(event) {
  const chart = event.target.closest("[data-readout]");
  if (!chart) return hide();
  const data = read(chart);
  const box = chart.getBoundingClientRect();
  const perPixel = (data.high - data.low) / box.width / data.step;
  const wanted = (data.low - data.first) / data.step + (event.clientX - box.left) * perPixel;
  const nearest = data.known.toSorted((a, b) => Math.abs(a - wanted) - Math.abs(b - wanted));
  // A spectrum's line is narrower than a pixel, so the highest within reach is the one meant.
  const own = data.series.at(-1)?.[1];
  const reached = data.across === "Hz" ? nearest.filter((n) => Math.abs(n - wanted) <= 4 * perPixel) : [];
  show(chart, data, reached.toSorted((a, b) => own[b] - own[a])[0] ?? nearest[0]);
}

document.addEventListener("pointermove", point);
document.addEventListener("pointerdown", point);
document.addEventListener("scroll", hide);
document.addEventListener("focusout", hide);
document.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || !event.target.matches("[data-readout]")) return;
  event.preventDefault();
  const data = read(event.target);
  const place = shown.chart === event.target ? data.known.indexOf(shown.index) + step : -1;
  show(event.target, data, data.known.at(place % data.known.length));
});
