// The alarm list and an alarm's page. The server renders them, and their parts are fetched again after a change.
import { api, onSubmit } from "./api.js";
import { byId } from "./dom.js";
import { on } from "./live.js";

let wanted = false;
let busy = false;

async function refresh() {
  wanted = true;
  if (busy) return;
  busy = true;
  while (wanted) {
    wanted = false;
    const answer = await fetch(location.href).catch(() => null);
    if (!answer?.ok || answer.redirected) break;
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    for (const part of document.querySelectorAll("[data-refresh]")) {
      const next = fresh.getElementById(part.id);
      if (next && !next.isEqualNode(part)) part.replaceWith(next);
    }
    // In a flood of alarms, once a second is enough.
    if (wanted) await new Promise((resume) => setTimeout(resume, 1000));
  }
  busy = false;
}

on("alarms", refresh);
on("fresh", refresh);
setInterval(refresh, 15000);

const act = (request) => request.then(refresh, (fault) => alert(fault.message));

document.addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.open) byId(dataset.open).showModal();
  if (dataset.endSilence) act(api(`/api/v1/silences/${dataset.endSilence}/`, { method: "DELETE" }));
  if (dataset.acknowledge) act(api("/api/v1/alarms/acknowledge/", { body: { ids: dataset.acknowledge.trim().split(" ") } }));
});

for (const form of document.querySelectorAll("[data-post]")) {
  onSubmit(form, async ({ what, ...fields }) => {
    const [subject_type, subject] = what?.split(" ") ?? [];
    await api(form.dataset.post, { body: { ...fields, subject_type, subject } });
    await refresh();
  });
}
