import { axisTime, colour, plain } from "./charts.js";

/** The index ranges of a series' stretches between gaps. */
export function stretches({ mean }) {
  const found = [];
  mean.forEach((value, index) => {
    if (value == null) return;
    if (mean[index - 1] == null) found.push([]);
    found.at(-1).push(index);
  });
  return found;
}

/** Plotly traces for a series: its mean, inside a band from minimum to maximum, so that no peak is averaged away. */
export function envelope(series, { name = "", unit = "", token = "ink", ink = colour(token), yaxis = "y" } = {}) {
  const { minimum, mean, maximum } = series;
  const x = series.time_s.map(axisTime);
  const runs = stretches(series);
  const banded = mean.some((_, index) => minimum[index] !== maximum[index]);
  // One closed outline for each stretch, since a fill between two lines would bridge the gaps.
  const around = (upper, lower) =>
    runs.flatMap((run) => [...run.map((at) => upper[at]), ...run.toReversed().map((at) => lower[at]), upper[run[0]], null]);
  const alone = runs.filter((run) => run.length === 1).flat();
  const shared = { yaxis, showlegend: false, hoverinfo: "skip", legendgroup: name };
  const spread = banded ? " (%{customdata[0]:,.4~r} to %{customdata[1]:,.4~r})" : "";
  return [
    {
      ...shared, mode: "lines", fill: "toself", visible: banded, x: around(x, x), y: around(maximum, minimum),
      fillcolor: faded(ink, 0.16), line: { color: faded(ink, 0.5), width: 0.7, simplify: false },
    },
    { ...shared, mode: "markers", x: alone.map((at) => x[at]), y: alone.map((at) => mean[at]), marker: { color: ink, size: 4 } },
    {
      yaxis, mode: "lines", name: plain(name), legendgroup: name, x, y: mean, line: { color: ink, width: 1.3 },
      customdata: mean.map((_, index) => [minimum[index], maximum[index]]),
      hovertemplate: `%{y:,.4~r} ${plain(unit).replaceAll("%{", "% {")}${spread}`,
    },
  ];
}

export const faded = (rgb, alpha) => `rgba(${rgb.match(/[\d.]+/g).slice(0, 3)},${alpha})`;
