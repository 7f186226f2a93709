// The evidence for each pattern of mistracking.
import { colour, draw } from "./charts.js";
import { deviationAxis } from "./deviation-chart.js";
import { pageData } from "./dom.js";
import { timeAxis } from "./time-axis.js";

const BY_LOAD = { x: "Load, % of capacity", line: "Median", band: "8 readings in 10", markers: true };
const KINDS = {
  splice: { x: "Along the belt's loop, m", line: "Median revolution", band: "6 revolutions in 10" },
  loading: BY_LOAD,
  load_swing: BY_LOAD,
  transient: { x: "Seconds from the change of speed", line: "Largest swing" },
  steady: { line: "Measured", fit: "Without what passes" },
  step: { line: "Level, at like load" },
  build_up: { line: "Hourly mean, at like load" },
};
// Keeps a millimetre of noise from filling the chart.
const LEAST_REACH_MM = 20;

const { turns, by_cause: charts } = pageData("charts");

for (const node of document.querySelectorAll("[data-cause]")) {
  const chart = charts[node.dataset.cause];
  const kind = KINDS[node.dataset.cause];
  const overTime = kind.x || !chart.x.length ? null : timeAxis(chart.x[0], chart.x.at(-1), node.clientWidth);
  const x = overTime ? chart.x.map(overTime.toAxis) : chart.x;
  const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
  const traces = [];
  if (chart.low_mm.length) {
    traces.push({ ...edge, y: chart.low_mm, showlegend: false });
    traces.push({ ...edge, y: chart.high_mm, name: kind.band, fill: "tonexty", fillcolor: colour("accent-soft") });
  }
  const mode = kind.markers ? "lines+markers" : "lines";
  traces.push({ x, y: chart.y_mm, name: kind.line, mode, line: { color: colour("ink"), width: 1.5 } });
  if (chart.fit_mm.length) {
    traces.push({ x, y: chart.fit_mm, name: kind.fit ?? "Fitted", mode: "lines", line: { color: colour("accent"), dash: "dash" } });
  }
  draw(node, traces, {
    showlegend: true,
    xaxis: { ...overTime?.layout, title: { text: kind.x }, zeroline: false },
    yaxis: {
      ...deviationAxis(turns),
      autorangeoptions: { include: [-LEAST_REACH_MM, LEAST_REACH_MM] },
      zerolinecolor: colour("faint"),
    },
  });
}
