import { api, onSubmit } from "./api.js";
import { byId } from "./dom.js";

const form = byId("restart").querySelector("form");
byId("ask-restart")?.addEventListener("click", () => byId("restart").showModal());
onSubmit(form, async () => {
  await api(form.dataset.url, { method: "POST" });
  location.reload();
});

byId("settings").addEventListener("click", ({ target }) => {
  if (!target.closest("a")) target.closest("tr")?.querySelector("a")?.click();
});
