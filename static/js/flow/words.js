import { el } from "../dom.js";
import { number } from "../format.js";

/** A countdown, which unlike an age needs its seconds. */
export const span = (seconds) => {
  const whole = Math.round(seconds);
  return whole < 60 ? `${whole} s` : `${Math.floor(whole / 60)} min${whole % 60 ? ` ${whole % 60} s` : ""}`;
};

export const when = (seconds) => (seconds ? `in ${span(seconds)}` : "now");

export const amount = (value, unit, digits = 0) => (value == null ? "Unknown" : `${number(value, digits)} ${unit}`);

export const label = (belt) => (belt.name ? `${belt.code} · ${belt.name}` : belt.code);

/** A conveyor's state and a few words for it. A hazard outranks ignorance, which outranks normal running. */
export function condition(belt, hazards) {
  const hazard = hazards.find(({ conveyor }) => conveyor === belt.code);
  if (hazard) {
    const overload = `${hazard.subject === belt.code ? "Overload" : "Transfer full"} ${when(hazard.details.time_left_s)}`;
    return { state: hazard.severity, words: hazard.kind === "overload" ? overload : "Stopped, still fed" };
  }
  if (belt.missing.length) {
    const [kind] = belt.missing;
    return { state: "unknown", words: belt.sensors[kind] ? `No ${kind} reading` : `No ${kind} sensor` };
  }
  if (belt.load_kg_m.includes(null)) return { state: "unknown", words: "Load unknown" };
  if (belt.peak_tph == null) return { state: "unknown", words: "Inflow unknown" };
  return { state: "normal", words: belt.state === "stopped" ? "Stopped" : "Running" };
}

export const gauge = (share, state) =>
  el("div", { class: "gauge", "data-state": state }, el("span", {}, share == null ? "–" : `${number(100 * share)}%`),
    el("i", { style: `--share: ${100 * Math.max(0, Math.min(share ?? 0, 1))}%` }));

export const cell = (text) => el("td", { class: "number" }, text);

export const facts = (pairs) => pairs.flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);
