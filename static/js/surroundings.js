// The slower parts of a section's page: conveyor, camera, recent alarms and the forecast's errors.
import { colour, draw } from "./charts.js";
import { byId, el, setState, setText } from "./dom.js";
import { capital, dateTime, duration, epoch, number } from "./format.js";
import { now } from "./live.js";

const OLD_PICTURE_S = 10;
let shownAlarms;

export function showSurroundings({ sensors, picture, alarms, setting }, stopped) {
  const reading = (kind, words) => {
    if (!(kind in sensors)) return "no sensor";
    return sensors[kind] ? `${words(sensors[kind].value)}, ${duration(now() - sensors[kind].time_s)} ago` : "unknown";
  };
  setText(byId("speed"), reading("speed", (value) => (stopped ? "stopped" : `${number(value, 2)} m/s`)));
  setText(byId("feed"), reading("feed", (value) => `${number(value)} t/h`));
  byId("feed").hidden = byId("feed-label").hidden = !("feed" in sensors);
  setText(byId("set"), setting ? `${setting.at} by ${setting.by}` : "never recorded");
  showPicture(picture);
  if (JSON.stringify(alarms) === shownAlarms) return;
  shownAlarms = JSON.stringify(alarms);
  byId("recent-alarms").replaceChildren(...(alarms.length ? alarms.map(alarmLine) : [el("li", { class: "empty" }, "None.")]));
}

function showPicture(picture) {
  byId("camera").hidden = !picture;
  if (!picture) return;
  const age = now() - picture.time_s;
  setState(byId("camera"), age > OLD_PICTURE_S ? "unknown" : "");
  setText(byId("camera-name"), `Camera ${picture.camera}`);
  setText(byId("camera-age"), `${picture.status === "ok" ? "" : `${picture.status} · `}${duration(age)} ago`);
  if (byId("camera-picture").getAttribute("src") !== picture.url) byId("camera-picture").src = byId("camera-link").href = picture.url;
}

function alarmLine(alarm) {
  const badge = el("span", { class: "badge", "data-state": alarm.active && alarm.severity }, alarm.active ? capital(alarm.severity) : "Cleared");
  const facts = [dateTime(epoch(alarm.raised_at)), alarm.acknowledged && `acknowledged by ${alarm.acknowledged_by}`, alarm.silenced.replaceAll("_", " ")];
  const words = [el("a", { href: `/alarms/${alarm.id}/` }, alarm.message), el("p", { class: "small muted" }, facts.filter(Boolean).join(" · "))];
  return el("li", {}, badge, el("div", {}, words));
}

export function showErrors({ errors_mm: errors, persistence_errors_mm: naive, step_s: step }) {
  byId("errors").hidden = !errors.length;
  byId("no-errors").hidden = errors.length > 0;
  if (!errors.length) return;
  const rms = (values) => number(Math.hypot(...values) / Math.sqrt(values.length), 1);
  setText(byId("error-summary"), `${step} s ahead: RMSE ${rms(errors)} mm, against ${rms(naive)} mm for "same as now"`);
  const reach = Math.max(1, ...[...errors, ...naive].map(Math.abs)) * 1.02;
  const bars = { type: "histogram", histnorm: "percent", xbins: { start: -reach, end: reach, size: (2 * reach) / 31 } };
  const traces = [
    { ...bars, name: "Same as now", x: naive, marker: { color: colour("line") } },
    { ...bars, name: "Forecast", x: errors, opacity: 0.85, marker: { color: colour("accent") } },
  ];
  draw(byId("errors"), traces, {
    barmode: "overlay", bargap: 0.08, hovermode: false,
    xaxis: { ticksuffix: " mm", range: [-reach, reach] }, yaxis: { ticksuffix: "%" },
  });
}
