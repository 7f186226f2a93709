import { draw } from "./charts.js";
import { byId, pageData } from "./dom.js";
import { envelope } from "./envelope.js";
import "./jobs.js";

for (const button of document.querySelectorAll("[data-confirm]")) {
  button.addEventListener("click", (event) => confirm(button.dataset.confirm) || event.preventDefault());
}

if (byId("chart")) {
  const columns = pageData("outlines");
  const buttons = [...document.querySelectorAll("[data-show]")];
  const show = (chosen) => {
    const { name, unit, outline } = columns[chosen.dataset.show];
    for (const button of buttons) button.setAttribute("aria-pressed", button === chosen);
    byId("shown").textContent = name;
    draw(byId("chart"), envelope(outline, { name, unit }), { showlegend: false, uirevision: name, xaxis: { type: "date" } });
  };
  for (const button of buttons) {
    button.closest("tr").addEventListener("focusin", () => show(button));
    button.addEventListener("click", () => show(button));
  }
  show(buttons.find((button) => button.closest("tr").querySelector("[list]").value) ?? buttons[0]);
}
