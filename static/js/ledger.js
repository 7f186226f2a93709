// A verdict ripens as the belt runs, so the open ledger follows it.
import { byId } from "./dom.js";

const EVERY_MS = 5000;

async function refresh() {
  const answer = document.hidden ? null : await fetch(location.href).catch(() => null);
  if (answer?.ok) {
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById("ledger");
    if (fresh && !fresh.isEqualNode(byId("ledger"))) byId("ledger").replaceWith(fresh);
  }
  setTimeout(refresh, EVERY_MS);
}

setTimeout(refresh, EVERY_MS);
