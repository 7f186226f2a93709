// For pages that the server renders: each part marked `data-refresh` is replaced when the server's copy has changed.
import { byId } from "./dom.js";

const LEAST_PAUSE_MS = 1000; // in a flood of alarms, this is often enough
let wanted = false;
let busy = false;

export async function refreshParts() {
  wanted = true;
  if (busy) return;
  busy = true;
  while (wanted) {
    wanted = false;
    await fetchParts().catch(() => {}); // the banner already tells of a lost server
    if (wanted) await new Promise((resume) => setTimeout(resume, LEAST_PAUSE_MS));
  }
  busy = false;
}

async function fetchParts() {
  const answer = await fetch(location.href);
  if (!answer.ok || answer.redirected) return;
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  for (const fresh of page.querySelectorAll("[data-refresh]")) {
    if (!fresh.isEqualNode(byId(fresh.id))) byId(fresh.id)?.replaceWith(fresh);
  }
}
