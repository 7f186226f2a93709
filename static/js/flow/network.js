import { api } from "../api.js";
import { byId, el, setState, setText } from "../dom.js";
import { ago, clock, duration, epoch, number } from "../format.js";
import { t } from "../i18n.js";
import { now } from "../live.js";
import { routeOf } from "./arrange.js";
import { drawFlows } from "./charts.js";
import { Route } from "./route.js";
import { offerChanges } from "./whatif.js";
import { SENSOR_NAMES, amount, arrowed, cell, condition, facts, flowCell, gauge, kilowatts, label, offer, span, threatsOf, when } from "./words.js";

const EVERY_MS = 1000;
const CHART_EVERY_MS = 3000;
const STALE_S = 10;
const MOST_NOTICES = 4;
const FIGURES = ["speed_mps", "feed_tph", "inflow_tph", "outflow_tph", "carried_t", "transit_s", "peak_tph", "capacity_tph", "tripper_m", "speed_advice"];
const BIN_FIGURES = ["level_t", "least_t", "inflow_tph", "outflow_tph", "full_in_s", "empty_in_s"];

const route = new Route(byId("route"), choose);
const rows = new Map();
let network;
let flows;
let chosen = new URLSearchParams(location.search).get("conveyor");
let end = "outflow";
// The overloads that the chart has already turned to. It turns to each new one once, and is then the user's again.
let announced = chosen ? null : new Set();

const fullness = (belt) => (belt.peak_tph != null && belt.capacity_tph ? belt.peak_tph / belt.capacity_tph : null);
const speedCell = (speed_mps) => cell(number(speed_mps, 2, "m/s"));
const chosenBelt = () => network?.conveyors.find(({ code }) => code === chosen);

function choose(code) {
  chosen = code;
  history.replaceState(null, "", `?${new URLSearchParams({ conveyor: code })}`);
  chooseEnd(threatsOf(network.hazards).some(({ kind, conveyor }) => kind === "conveyor" && conveyor === code) ? "inflow" : "outflow");
  render();
  route.reveal(code);
  loadFlows();
}

function chooseEnd(wanted) {
  end = wanted;
  for (const button of document.querySelectorAll("[data-end]")) button.setAttribute("aria-pressed", button.dataset.end === end);
  renderFlows();
}

/** What was last heard says nothing about now once it is stale, so then every conveyor shows as unknown. */
function believed() {
  if (network.current && now() - epoch(network.time) <= STALE_S) return network;
  const blank = { ...Object.fromEntries(FIGURES.map((name) => [name, null])), state: "unknown", missing: [] };
  const unseen = ({ transfers }) => ({ transfers: transfers.map((way) => ({ ...way, flow_tph: null, open: way.when ? null : true })) });
  const conveyors = network.conveyors.map((belt) => ({ ...belt, ...blank, ...unseen(belt), load_kg_m: belt.load_kg_m.map(() => null) }));
  const bins = network.bins.map((bin) => ({ ...bin, ...Object.fromEntries(BIN_FIGURES.map((name) => [name, null])), ...unseen(bin) }));
  return { ...network, current: false, hazards: [], conveyors, bins };
}

/** The conveyor to turn to: that of a new overload, or at first the one that the address names. */
function newlyAnnounced(hazards) {
  const overloads = hazards.filter(({ kind }) => kind === "overload");
  const before = announced;
  announced = new Set(overloads.map(({ subject }) => subject));
  return before ? overloads.find(({ subject }) => !before.has(subject))?.conveyor : chosenBelt()?.code;
}

function render() {
  if (!network) return;
  const { conveyors, bins, hazards, current, time, not_modelled } = believed();
  byId("nothing").hidden = conveyors.length > 0;
  byId("network").hidden = !conveyors.length;
  if (!conveyors.length) return;
  const wanted = newlyAnnounced(hazards);
  if (wanted) return choose(wanted);
  if (!chosenBelt()) return choose(hazards[0]?.conveyor || conveyors.toSorted((a, b) => fullness(b) - fullness(a))[0].code);
  setText(byId("age"), time ? t("As of {time}, {age}", { time: clock(epoch(time)), age: ago(now() - epoch(time)) }) : "");
  setText(byId("not-modelled"), not_modelled.length ? t("Without flow sensors or transfers: {names}", { names: listed(not_modelled) }) : "");
  renderNotices(conveyors, bins, hazards, current);
  renderTotals(conveyors, hazards);
  byId("one-route").hidden = conveyors.length <= 12;
  const threats = threatsOf(hazards);
  route.show(byId("one-route").ariaPressed === "true" ? routeOf([...conveyors, ...bins], chosen) : [...conveyors, ...bins], threats, chosen);
  renderBelt(conveyors, threats);
  renderTable(conveyors, threats);
  renderAdvice(conveyors);
  offerChanges(conveyors, bins);
}

const listed = (names) => (names.length > 6 ? t("{names} and {more} more", { names: names.slice(0, 6).join(", "), more: names.length - 6 }) : names.join(", "));

function renderNotices(conveyors, bins, hazards, current) {
  const notices = hazards.slice(0, MOST_NOTICES).map(({ severity, message, advice, conveyor }) => [severity, message, advice, conveyor]);
  if (hazards.length > MOST_NOTICES) {
    const others = hazards.slice(MOST_NOTICES).map(({ details }) => arrowed(details.place));
    notices.push(["warning", t("Also at risk: {names}.", { names: listed(others) })]);
  }
  const missing = conveyors.flatMap((belt) => belt.missing.map((kind) => belt.sensors[kind] ?? t("{code} (it has no {kind} sensor)", { code: belt.code, kind: SENSOR_NAMES[kind] })));
  const ways = current ? [...conveyors, ...bins].flatMap(({ transfers }) => transfers) : [];
  missing.push(...new Set(ways.filter(({ open, when: rule }) => open == null && rule.sensor).map(({ when: rule }) => rule.sensor)));
  if (missing.length) notices.push(["unknown", t("No reading from {names}.", { names: listed(missing) }), t("The flow there and downstream is unknown, so an overload may go unseen.")]);
  if (!current) notices.push(["unknown", t("The state of the belts is not up to date."), t("Nothing below can be known until Beltsite's worker is heard from.")]);
  const box = byId("notices");
  box.hidden = !notices.length;
  while (box.children.length > notices.length) box.lastChild.remove();
  notices.forEach(([state, headline, advice = "", conveyor = ""], index) => {
    const node = box.children[index] ?? box.appendChild(el("div", { class: "notice" }, el("div", {}, el("strong"), el("span")),
      el("button", { class: "quiet", onclick: (event) => choose(event.target.value) }, t("Show"))));
    setState(node, state);
    setText(node.querySelector("strong"), headline);
    setText(node.querySelector("span"), advice);
    Object.assign(node.lastChild, { value: conveyor, hidden: !conveyor });
  });
}

function renderTotals(conveyors, hazards) {
  const total = (belts, name, metric) => {
    const known = belts.filter((belt) => belt[name] != null);
    const sum = number(known.reduce((before, belt) => before + belt[name], 0), 0, metric);
    return known.length === belts.length ? sum : known.length ? `≥ ${sum}` : "?";
  };
  setText(byId("fed"), total(conveyors.filter(({ is_feeder }) => is_feeder), "feed_tph", "t/h"));
  setText(byId("carried"), total(conveyors, "carried_t", "t"));
  setText(byId("delivered"), total(conveyors.filter(({ transfers }) => !transfers.length), "outflow_tph", "t/h"));
  setText(byId("running"), total(conveyors.map(({ speed_mps }) => ({ one: speed_mps && 1 })), "one"));
  setText(byId("of-all"), t("of {total}", { total: conveyors.length }));
  const next = hazards.find(({ kind }) => kind === "overload");
  const blind = conveyors.some(({ peak_tph }) => peak_tph == null);
  setText(byId("next"), next ? (next.details.time_left_s ? span(next.details.time_left_s) : t("Now")) : blind ? t("Unknown") : t("None"));
  setText(byId("next-place"), next ? t("at {place}", { place: arrowed(next.details.place) }) : blind ? "" : t("in 10 min"));
}

function renderBelt(conveyors, threats) {
  const belt = conveyors.find(({ code }) => code === chosen);
  const select = byId("chosen");
  offer(select, conveyors.map((each) => [each.code, label(each)]));
  if (select.value !== chosen) select.value = chosen;
  const { state, words } = condition(belt, threats);
  setState(byId("belt-state"), state);
  setText(byId("belt-state"), words);
  byId("belt-facts").replaceChildren(...facts([
    [t("Speed"), amount(belt.speed_mps, "m/s", 2)],
    ...(belt.is_feeder ? [[t("Feed"), amount(belt.feed_tph, "t/h")]] : []),
    ...(belt.sensors.position ? [[t("Tripper at"), amount(belt.tripper_m, "m")]] : []),
    [t("Onto the belt"), amount(belt.inflow_tph, "t/h")],
    [t("Off the belt"), amount(belt.outflow_tph, "t/h")],
    [t("On the belt"), amount(belt.carried_t, "t", 1)],
    [t("Delay over {length_m:.0f} m", belt), belt.transit_s ? span(belt.transit_s) : belt.state === "stopped" ? t("Stopped") : t("Unknown")],
    [t("Capacity"), amount(belt.capacity_tph ?? belt.rated_tph, "t/h")],
    [t("Next peak"), belt.peak_tph == null ? t("Unknown") : `${amount(belt.peak_tph, "t/h")} ${when(belt.peak_in_s)}`],
  ]));
}

function renderTable(conveyors, threats) {
  const body = byId("conveyors");
  const ordered = conveyors.toSorted((a, b) => (fullness(b) ?? 1) - (fullness(a) ?? 1)).map((belt) => {
    const { state, words } = condition(belt, threats);
    if (!rows.has(belt.code)) rows.set(belt.code, el("tr", { class: "pick", onpointerdown: () => choose(belt.code) }));
    const row = rows.get(belt.code);
    row.ariaCurrent = belt.code === chosen;
    row.replaceChildren(
      el("td", { class: "nowrap" }, el("strong", {}, belt.code), " ", el("span", { class: "muted" }, belt.name)),
      el("td", {}, el("span", { class: "badge", "data-state": state }, words)),
      speedCell(belt.speed_mps), flowCell(belt.inflow_tph), flowCell(belt.outflow_tph), cell(number(belt.carried_t, 1, "t")),
      flowCell(belt.peak_tph), el("td", {}, gauge(fullness(belt), fullness(belt) > 1 && "warning")));
    return row;
  });
  // Rows keep their places under the pointer.
  if (!body.matches(":hover") || body.children.length !== ordered.length) body.replaceChildren(...ordered);
}

function renderAdvice(conveyors) {
  const variable = conveyors.filter(({ variable_speed }) => variable_speed);
  const reasons = {
    flow: () => t("What is coming"),
    reserve: () => t("Room for a sudden surge"),
    lowest_speed: () => t("Its lowest speed"),
    curve: ({ curve }) => t("The load at curve {curve}", { curve }),
  };
  byId("advice").hidden = !variable.length;
  byId("speeds").replaceChildren(...variable.map(({ code, name, state, speed_mps, speed_advice: advice }) => el("tr", { "data-code": code },
    el("td", { class: "nowrap" }, el("strong", {}, code), " ", el("span", { class: "muted" }, name)),
    speedCell(speed_mps),
    advice ? [
      cell(el("strong", {}, number(advice.speed_mps, 2, "m/s"))), flowCell(advice.carries_tph), el("td", {}, reasons[advice.limited_by](advice)),
      cell(kilowatts(advice.power_kw, advice.measured)), cell(kilowatts(advice.saving_kw, false)),
    ] : el("td", { class: "muted", colspan: 5 }, state === "stopped" ? t("Stopped") : t("No advice: what is coming is unknown, or the speed sets a bin's draw")))));
}

function renderFlows() {
  const belt = chosenBelt();
  if (!belt) return;
  const shown = flows?.code === chosen && flows.ahead && now() - epoch(flows.time) <= STALE_S;
  setText(byId("chart-title"), end === "outflow" ? t("Outflow of {conveyor}", { conveyor: label(belt) }) : t("Inflow of {conveyor}", { conveyor: label(belt) }));
  setText(byId("chart-note"), flows?.fault ?? t("The look-ahead holds every speed, feed and gate at its present value."));
  byId("flows").style.visibility = shown ? "" : "hidden";
  const scale = shown && flows.past.scale;
  byId("scale").hidden = !scale;
  if (shown) drawFlows(byId("flows"), flows, end, belt.capacity_tph || belt.rated_tph, belt.length_m);
  if (!scale) return;
  setText(byId("scale-title"), t("Model against belt scale {sensor}", scale));
  byId("scale-facts").replaceChildren(...facts(scale.compared_s ? [
    [t("Model, over {span}", { span: duration(scale.compared_s) }), amount(scale.model_t, "t", 1)],
    [t("Belt scale"), amount(scale.scale_t, "t", 1)],
    [t("Difference"), scale.difference_percent == null ? "–" : `${scale.difference_percent > 0 ? "+" : ""}${number(scale.difference_percent, 1)}%`],
    [t("RMS difference"), amount(scale.rmse_tph, "t/h")],
  ] : [[t("Both known"), t("Not in the last 20 min")]]));
}

async function loadFlows() {
  if (!chosenBelt()) return;
  const code = chosen;
  const answer = await api(`/api/v1/flow/conveyors/${encodeURIComponent(code)}/`).catch((fault) => ({ code, fault: fault.message }));
  if (code === chosen) flows = answer;
  renderFlows();
}

async function loadNetwork() {
  network = await api("/api/v1/flow/").catch(() => network);
  render();
}

/** One request at a time, and none while the page is hidden. */
async function keep(load, everyMs) {
  try {
    if (!document.hidden) await load();
  } finally {
    setTimeout(keep, everyMs, load, everyMs);
  }
}

byId("chosen").addEventListener("change", (event) => choose(event.target.value));
byId("one-route").addEventListener("click", ({ target }) => {
  target.ariaPressed = target.ariaPressed !== "true";
  render();
});
for (const button of document.querySelectorAll("[data-end]")) button.addEventListener("click", () => chooseEnd(button.dataset.end));
// A request that hangs must not leave old figures standing.
setInterval(() => {
  if (!network?.current || believed().current) return;
  render();
  renderFlows();
}, EVERY_MS);

await keep(loadNetwork, EVERY_MS);
keep(loadFlows, CHART_EVERY_MS);
