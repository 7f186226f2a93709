import { api, onSubmit } from "../api.js";
import { byId, el, setText } from "../dom.js";
import { clock, duration, epoch, number } from "../format.js";
import { drawWhatIf } from "./charts.js";
import { arrowed, cell, offer, when } from "./words.js";

const form = byId("what-if");
const KINDS = [
  { kind: "feed", unit: "t/h", figure: "feed_tph" },
  { kind: "speed", unit: "m/s", figure: "speed_mps" },
];
let changes = new Map();
let inputs = new Map();

/** Offers each feed and speed that has a sensor. */
export function offerChanges(conveyors) {
  inputs = new Map();
  for (const { kind, unit, figure } of KINDS) {
    for (const belt of conveyors.filter(({ sensors }) => sensors[kind])) {
      inputs.set(belt.sensors[kind], { words: `${belt.code} ${kind}`, unit, value: belt[figure] });
    }
  }
  offer(form.elements.sensor, [...inputs].map(([sensor, { words }]) => [sensor, words]));
  describeInput();
}

function describeInput() {
  const { unit, value } = inputs.get(form.elements.sensor.value) ?? {};
  if (unit) setText(byId("what-if-unit"), `To, ${unit} (now ${value == null ? "unknown" : number(value, unit === "m/s" ? 2 : 0)})`);
}

async function calculate(wanted, conveyor = "") {
  const query = new URLSearchParams([...wanted].map(([sensor, value]) => ["change", `${sensor}=${value}`]));
  if (conveyor) query.set("conveyor", conveyor);
  const outcome = wanted.size ? await api(`/api/v1/flow/what-if/?${query}`) : null;
  changes = wanted;
  byId("changes").replaceChildren(...[...changes].map(chip));
  byId("outcome").hidden = !outcome;
  if (outcome) show(outcome);
}

const recalculate = (...parts) => calculate(...parts).catch((fault) => setText(form.querySelector(".error"), fault.message));

function chip([sensor, value]) {
  const { words, unit } = inputs.get(sensor);
  const onclick = () => recalculate(new Map([...changes].filter(([other]) => other !== sensor)));
  return el("button", { type: "button", "aria-pressed": "true", title: "Undo this change", onclick }, `${words}: ${value} ${unit} ✕`);
}

function show(outcome) {
  const fullness = ({ after }) => (after.peak_tph ?? 0) / (after.capacity_tph || Infinity);
  const moved = ({ before, after }) => ["peak_tph", "capacity_tph", "overload_in_s"].some((name) => before[name] !== after[name]);
  const places = outcome.places.toSorted((a, b) => moved(b) - moved(a) || fullness(b) - fullness(a));
  setText(byId("outcome-title"), `Peaks in t/h over the ${duration(outcome.horizon_s)} from ${clock(epoch(outcome.time))}`);
  byId("places").replaceChildren(...places.map((row) => {
    const { place, kind, before, after } = row;
    const [state, words] = verdict(row);
    const pick = kind === "conveyor" && { class: "pick", "aria-current": String(place === outcome.conveyor), onclick: () => recalculate(changes, place) };
    return el("tr", { ...pick },
      el("td", { class: "nowrap" }, pick ? el("button", {}, place) : kind === "section" ? `Curve ${place}` : arrowed(place)),
      cell(number(before.peak_tph)), cell(moved(row) ? el("strong", {}, number(after.peak_tph)) : number(after.peak_tph)), cell(number(after.capacity_tph)),
      el("td", {}, el("span", { class: "badge", "data-state": state }, words)));
  }));
  setText(byId("outcome-chart-title"), `Onto the tail of ${outcome.conveyor}`);
  const shown = outcome.places.find(({ place, kind }) => kind === "conveyor" && place === outcome.conveyor);
  drawWhatIf(byId("outcome-chart"), outcome, shown.after.capacity_tph);
}

function verdict({ before, after }) {
  if (after.overload_in_s != null) return ["warning", `Overload ${when(after.overload_in_s)}`];
  if (after.peak_tph == null) return ["unknown", "Unknown"];
  if (after.capacity_tph === 0) return after.peak_tph > 0 ? ["warning", "Stopped, still fed"] : ["normal", "Stopped"];
  return ["normal", before.overload_in_s == null ? "Within capacity" : "Overload avoided"];
}

form.elements.sensor.addEventListener("change", describeInput);
onSubmit(form, ({ sensor, value }) => calculate(new Map([...changes, [sensor, value]])));
