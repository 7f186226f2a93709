// The one look of every chart. Pages include components/plotly.html, which defines Plotly.

const colours = new Map();

/** A design token such as "warning" as a colour that Plotly can read. */
export function colour(token) {
  if (!colours.has(token)) {
    const probe = document.body.appendChild(document.createElement("i"));
    probe.style.color = `var(--${token})`;
    colours.set(token, getComputedStyle(probe).color);
    probe.remove();
  }
  return colours.get(token);
}
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => colours.clear());

/** Plotly reads labels as a subset of HTML, so users' text goes through this. */
export const plain = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const level = (y, token, dash = "solid") => ({
  type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, layer: "below", line: { color: colour(token), width: 1.25, dash },
});

/** Draws or redraws a chart. `layout` is laid over the house style, axis by axis. */
export function draw(node, traces, layout = {}) {
  const axis = { gridcolor: colour("grid"), linecolor: colour("line"), zerolinecolor: colour("line"), automargin: true };
  const style = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    colorway: [colour("ink"), colour("accent"), colour("faint"), "#3f8f86", "#a0714f", "#7d8f3f"],
    margin: { l: 44, r: 12, t: 8, b: 28 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hovermode: "x unified",
    hoverlabel: { bgcolor: colour("surface"), bordercolor: colour("line"), font: { color: colour("ink") } },
    uirevision: "kept",
    ...layout,
  };
  for (const name of new Set(["xaxis", "yaxis", ...Object.keys(layout).filter((key) => /^[xy]axis/.test(key))])) {
    style[name] = { ...axis, ...layout[name] };
  }
  // No mode bar: one of its buttons would send the chart to Plotly's cloud.
  return Plotly.react(node, traces, style, { displayModeBar: false, responsive: true, showTips: false });
}
