import { axisTime, colour, draw } from "./charts.js";
import { deviationAxis, levelLines, loadSeries, moment } from "./deviation-chart.js";
import { byId, pageData } from "./dom.js";
import { envelope } from "./envelope.js";
import { now } from "./live.js";

const MARGIN_S = 300;
const { sensor, turns, levels, raised_s: raised, cleared_s: cleared } = pageData("chart");
const until = cleared ?? Math.max(now(), raised);
const [start, end] = [raised - MARGIN_S, Math.min(until + MARGIN_S, Math.max(now(), until))];
const active = {
  type: "rect", yref: "paper", y0: 0, y1: 1, x0: axisTime(raised), x1: axisTime(until),
  layer: "below", line: { width: 0 }, fillcolor: colour("warning-soft"),
};

draw(byId("around"), envelope(await loadSeries(sensor, start, end), { name: "Measured", unit: "mm" }), {
  showlegend: false,
  shapes: [active, moment(raised, "warning"), ...levelLines(levels)],
  xaxis: { type: "date", range: [axisTime(start), axisTime(end)] },
  yaxis: deviationAxis(turns),
});
