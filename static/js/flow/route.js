// The route diagram. It is built when the network or the window changes, and only repainted in between.
import { el, setState, setText } from "../dom.js";
import { number } from "../format.js";
import { arrange } from "./arrange.js";
import { amount, condition, label } from "./words.js";

const CHUTE = 48;
const EDGE = 20;
const PAD = 12;
const HEIGHT = 102;
const PITCH = HEIGHT + 12;
const BAND = 72; // the top of the belt, on which the load lies
const FULL = 25; // the height of a full load
const MOST = 1.45; // of a full load: more is cut off

export class Route {
  #key;
  #belts = new Map();
  #chutes = [];

  constructor(box, choose) {
    this.box = box;
    this.choose = choose;
  }

  show(conveyors, hazards, chosen) {
    const shape = conveyors.map(({ code, name, transfers, curves, length_m, is_feeder }) => [code, name, transfers, curves, length_m, is_feeder]);
    const key = JSON.stringify([this.box.offsetWidth, shape]);
    const rebuilt = key !== this.#key;
    if (rebuilt) this.#build(conveyors);
    this.#key = key;
    const byCode = new Map(conveyors.map((belt) => [belt.code, belt]));
    for (const belt of conveyors) paint(this.#belts.get(belt.code), belt, condition(belt, hazards), belt.code === chosen);
    const most = Math.max(...conveyors.map(({ rated_tph }) => rated_tph));
    for (const { path, from, to, share } of this.#chutes) {
      const flow = byCode.get(from).outflow_tph;
      path.setAttribute("stroke-width", (1.5 + 9 * Math.min((flow * share) / most, 1.3)).toFixed(1));
      setState(path, hazards.find(({ subject }) => subject === `${from}>${to}`)?.severity ?? (flow == null ? "unknown" : "normal"));
    }
    if (rebuilt) this.reveal(chosen);
  }

  /** Scrolls the diagram, but not the page, to a conveyor. */
  reveal(code) {
    const belt = this.#belts.get(code)?.group.getBoundingClientRect();
    const box = this.box.getBoundingClientRect();
    if (!belt) return;
    if (belt.left < box.left || belt.right > box.right) this.box.scrollLeft += belt.left - box.left - (box.width - belt.width) / 2;
    if (belt.top < box.top || belt.bottom > box.bottom) this.box.scrollTop += belt.top - box.top - (box.height - belt.height) / 2;
  }

  #build(conveyors) {
    const byCode = new Map(conveyors.map((belt) => [belt.code, belt]));
    const networks = arrange(conveyors);
    const columns = Math.max(...networks.flat().map(({ column }) => column + 1), conveyors.length > 2 ? 3 : 1);
    const width = Math.floor(Math.min(Math.max((this.box.offsetWidth - 2 * EDGE - 16 + CHUTE) / columns - CHUTE, 176), 720));
    const x = ({ column }) => EDGE + column * (width + CHUTE);
    const y = ({ row }) => 4 + row * PITCH;
    this.#belts.clear();
    this.#chutes = [];
    this.box.classList.toggle("large", conveyors.length > 24);
    this.box.replaceChildren(hatch(), ...networks.map((nodes) => {
      const at = new Map(nodes.map((node) => [node.code, node]));
      const lanes = nodes.flatMap((node) => [...node.lanes.values()].flat());
      const size = { width: Math.max(...nodes.map(x)) + width + EDGE, height: Math.max(...[...nodes, ...lanes].map(y)) + PITCH - 4 };
      const svg = el("svg", { ...size, role: "group", "aria-label": "Route diagram" });
      const shares = [];
      for (const node of nodes) {
        for (const { to, share } of byCode.get(node.code).transfers) {
          let [left, level] = [x(node) + width, y(node) + HEIGHT / 2];
          let d = `M${left} ${level}`;
          for (const [index, next] of [...(node.lanes.get(to) ?? []), at.get(to)].entries()) {
            const [middle, nextLevel] = [left + CHUTE / 2, y(next) + HEIGHT / 2];
            d += `C${middle} ${level} ${middle} ${nextLevel} ${x(next)} ${nextLevel}${next.code ? "" : `h${width}`}`;
            if (share < 1 && !index) shares.push(el("text", { class: "share", x: middle, y: (level + nextLevel) / 2 + 4 }, `${number(100 * share)}%`));
            [left, level] = [x(next) + width, nextLevel];
          }
          this.#chutes.push({ path: svg.appendChild(el("path", { class: "chute", d })), from: node.code, to, share });
        }
      }
      for (const node of nodes) {
        const parts = glyph(byCode.get(node.code), width, () => this.choose(node.code));
        parts.group.setAttribute("transform", `translate(${x(node)} ${y(node)})`);
        this.#belts.set(node.code, parts);
        svg.append(parts.group);
      }
      svg.append(...shares);
      return svg;
    }));
  }
}

function glyph(belt, width, choose) {
  const length = width - 2 * PAD;
  const line = (name, level, inset = 0) => el("line", { class: name, x1: PAD + inset, x2: width - PAD - inset, y1: level, y2: level });
  const text = (name, x, y, anchor) => el("text", { class: name, x, y, "text-anchor": anchor });
  const arrow = (x) => el("path", { class: "arrow", d: `M${x} ${HEIGHT / 2 - 6}l9 6l-9 6z` });
  const parts = {
    length,
    load: el("path", { class: "load" }),
    over: el("path", { class: "over" }),
    blind: el("path", { class: "blind" }),
    rate: text("rate", width - PAD, 18, "end"),
    note: text("note", PAD, HEIGHT - 8),
    speed: text("", width - PAD, HEIGHT - 8, "end"),
  };
  const fit = (words, room) => (words.length > room ? `${words.slice(0, room - 1)}…` : words);
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose();
  };
  parts.group = el("g", { class: "belt", role: "button", tabindex: 0, "data-code": belt.code, onclick: choose, onkeydown },
    el("rect", { class: "plate", width, height: HEIGHT, rx: 7 }),
    belt.is_feeder && arrow(-14),
    !belt.transfers.length && arrow(width + 5),
    el("text", { class: "code", x: PAD, y: 18 }, fit(belt.code, (length - 66) / 8)),
    el("text", { x: PAD, y: 33 }, fit(belt.name, length / 6.5)),
    parts.blind, parts.load, parts.over, line("full", BAND - FULL),
    el("rect", { class: "band", x: PAD - 3, y: BAND, width: length + 6, height: 8, rx: 4 }),
    line("travel", BAND + 4, 10),
    [PAD + 1, width - PAD - 1].map((cx) => el("circle", { class: "pulley", cx, cy: BAND + 4, r: 2 })),
    belt.curves.map(({ position_m }) =>
      el("path", { class: "curve", d: `M${PAD + (length * position_m) / belt.length_m} ${BAND - 1}l5 5l-5 5l-5 -5z` })),
    parts.rate, parts.note, parts.speed);
  return parts;
}

function paint(parts, belt, { state, words }, chosen) {
  const step = parts.length / belt.load_kg_m.length;
  const heights = belt.load_kg_m.map((load) => (load == null ? null : FULL * Math.min(load / belt.full_load_kg_m, MOST)));
  parts.load.setAttribute("d", outline(heights, step));
  parts.over.setAttribute("d", outline(heights.map((height) => (height > FULL ? height : null)), step));
  parts.blind.setAttribute("d", outline(heights.map((height) => (height == null ? FULL : null)), step));
  const normal = state === "normal" && belt.state === "running";
  setText(parts.rate, `${belt.outflow_tph == null ? "?" : number(belt.outflow_tph)} t/h`);
  setText(parts.note, normal ? `${number(belt.carried_t)} t on ${number(belt.length_m)} m` : `${{ warning: "▲ ", critical: "■ ", unknown: "? " }[state] ?? ""}${words}`);
  setText(parts.speed, belt.speed_mps && (normal || parts.length > 215) ? `${number(belt.speed_mps, 1)} m/s` : "");
  setState(parts.group, state);
  parts.group.toggleAttribute("data-running", belt.state === "running");
  parts.group.setAttribute("aria-pressed", chosen);
  parts.group.setAttribute("aria-label", `${label(belt)}: ${words}. Outflow ${amount(belt.outflow_tph, "t/h")}.`);
}

/** One closed shape on the belt for each run of heights that are not null. */
function outline(heights, step) {
  const x = (index) => (PAD + index * step).toFixed(1);
  return heights.map((height, index) => {
    if (height == null) return "";
    const y = (BAND - height).toFixed(1);
    const start = heights[index - 1] == null ? `M${x(index)} ${BAND}V${y}` : "";
    return `${start}L${x(index + 0.5)} ${y}${heights[index + 1] == null ? `H${x(index + 1)}V${BAND}z` : ""}`;
  }).join("");
}

function hatch() {
  const pattern = document.createElementNS("http://www.w3.org/2000/svg", "pattern");
  const attributes = { id: "hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" };
  for (const [name, value] of Object.entries(attributes)) pattern.setAttribute(name, value);
  pattern.append(el("rect", { width: 6, height: 6 }), el("line", { x1: 3, x2: 3, y2: 6 }));
  return el("svg", { class: "patterns", "aria-hidden": "true" }, pattern);
}
