// The map of a belt, and its register of splices.
import { api, onSubmit } from "../api.js";
import { colour, draw, plain } from "../charts.js";
import { deviationAxis, moment } from "../deviation-chart.js";
import { byId, pageData } from "../dom.js";
import { wallClock } from "../format.js";
import { factor, t, unit } from "../i18n.js";
import { refreshParts } from "../parts.js";
import "./page.js";
import { filled } from "./record.js";

const page = pageData("page");
if (page) {
  const along = { title: { text: `${t("Place on the belt")} (${unit("m")})` }, zeroline: false };
  const x = page.along_m.map((metres) => metres * factor("m"));
  const splices = page.splices.map(({ label, along_m: metres }) => ({ label: plain(label), x: metres * factor("m") }));
  const reach = Math.max(page.levels.warning_left_mm, page.levels.warning_right_mm);
  const margin = { l: 64, r: 84, t: 20, b: 28 };
  draw(byId("latest"), [{ x, y: page.days_mm.at(-1), mode: "lines", name: "" }], {
    margin,
    xaxis: { zeroline: false, range: [0, x.at(-1)] },
    yaxis: { ...deviationAxis(page.turns), autorangeoptions: { include: [-reach / 2, reach / 2] } },
    shapes: splices.map((splice) => moment(splice.x, "accent")),
    annotations: splices.map(({ x, label }) => ({ x, text: label, yref: "paper", y: 1, yanchor: "bottom", showarrow: false })),
  });
  const heat = {
    type: "heatmap", x, ygap: 1,
    z: page.days_mm.map((day) => day.map((mm) => mm * factor("mm"))), zmin: -reach * factor("mm"), zmax: reach * factor("mm"),
    colorscale: [[0, colour("accent")], [0.5, colour("sunken")], [1, colour("warning")]],
    colorbar: { ticksuffix: ` ${unit("mm")}`, tickvals: [-1, 0, 1].map((side) => side * reach * factor("mm")), tickformat: ".3~r", thickness: 10, outlinewidth: 0, ypad: 0 }, hovertemplate: "%{x:.0f}: %{z:.1f}<extra></extra>",
  };
  const tickvals = [...page.times_s.keys()].filter((row, _, rows) => (rows.length - 1 - row) % Math.ceil(rows.length / 14) === 0);
  const dates = { tickvals, ticktext: tickvals.map((row) => wallClock(page.times_s[row]).slice(5, 10)), zeroline: false };
  byId("days").style.height = `${Math.min(420, 110 + 14 * page.days_mm.length)}px`;
  draw(byId("days"), [heat], { margin, hovermode: "closest", xaxis: { ...along, range: [0, x.at(-1)] }, yaxis: dates });
}

const dialog = byId("splice");
const form = dialog.querySelector("form");
let chosen;

document.addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.splice === undefined) return;
  chosen = dataset.splice;
  form.reset();
  for (const name of ["label", "belt_position_m", "made_on", "note"]) form.elements[name].value = dataset[name] ?? "";
  byId("remove-splice").hidden = !chosen;
  dialog.showModal();
});
onSubmit(form, async ({ at_repair_station: there, made_on: made, note, ...fields }) => {
  const body = { ...filled(fields), note, made_on: made || null, at_repair_station: Boolean(there) };
  await api(form.dataset.url + (chosen && `${chosen}/`), { method: chosen ? "PATCH" : "POST", body });
  location.reload();
});
byId("remove-splice").addEventListener("click", async () => {
  await api(`${form.dataset.url}${chosen}/`, { method: "DELETE" }).then(() => dialog.close(), (fault) => alert(fault.message));
  refreshParts();
});
