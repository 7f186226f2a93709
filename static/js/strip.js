// The alarm strip and the fault banner, on every page.
import { api } from "./api.js";
import { byId, el, setState, setText } from "./dom.js";
import { capital, clock } from "./format.js";
import { link, now, on } from "./live.js";
import { play } from "./sound.js";

const REPEAT_SOUND_MS = 15000;
const acknowledge = byId("strip-acknowledge");
let strip = null;
let sounded = { what: "", at: 0 };

function showStrip() {
  const alarm = strip?.first;
  const unwatched = link.blind || !strip;
  const state = alarm?.active ? alarm.severity : unwatched ? "unknown" : "normal";
  setState(byId("strip"), state);
  setState(byId("strip-badge"), state);
  const calm = unwatched ? "Unknown" : strip.silenced ? "No unsilenced alarms" : "No alarms";
  setText(byId("strip-badge"), alarm ? capital(alarm.active ? alarm.severity : "cleared") : calm);
  setText(byId("strip-headline"), alarm ? `${alarm.message} ${alarm.active && !link.blind ? alarm.advice : ""}` : "");
  byId("strip-headline").href = alarm ? `/alarms/${alarm.id}/` : "/alarms/";
  const counts = [strip?.count > 1 && `${strip.count - 1} more`, strip?.silenced && `${strip.silenced} silenced`];
  setText(byId("strip-more"), counts.filter(Boolean).join(" · "));
  if (acknowledge) acknowledge.hidden = !alarm || alarm.acknowledged;
  if (alarm?.active && !alarm.acknowledged) {
    const what = `${alarm.id} ${alarm.announced_at}`;
    if (what !== sounded.what || performance.now() - sounded.at > REPEAT_SOUND_MS) {
      sounded = { what, at: performance.now() };
      play(alarm.severity);
    }
  }
}

let wasBlind = false;
on("link", () => {
  const banner = byId("banner");
  const offline = link.connected ? "" : "No connection to Beltsite. What this page shows is not current.";
  const words = [offline, ...link.faults].join(" ").trim();
  banner.hidden = !words;
  if (link.signedOut) {
    const href = `/login/?next=${encodeURIComponent(location.pathname)}`;
    banner.replaceChildren("You are signed out, so this page is not current. ", el("a", { href }, "Sign in"));
  } else setText(banner, words);
  if (link.blind && !wasBlind) play("unknown");
  wasBlind = link.blind;
  showStrip();
});

for (const type of ["pulse", "alarms"]) {
  on(type, (message) => {
    strip = message.strip ?? strip;
    showStrip();
  });
}

acknowledge?.addEventListener("click", () =>
  api(`/api/v1/alarms/${strip.first.id}/acknowledge/`, { body: {} }).catch((fault) => alert(fault.message)),
);
setInterval(() => setText(byId("clock"), clock(now())), 500);
