// Times are epoch seconds, and are shown in the site's zone wherever the browser is.
const parts = new Intl.DateTimeFormat("sv-SE", {
  timeZone: document.documentElement.dataset.zone ?? "UTC",
  dateStyle: "short",
  timeStyle: "medium",
});

export const dateTime = (seconds) => parts.format(seconds * 1000);
export const clock = (seconds) => dateTime(seconds).slice(11);
export const epoch = (iso) => Date.parse(iso) / 1000;

export function number(value, digits = 0) {
  if (value == null) return "–";
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" };
  return value.toLocaleString("en", options).replace("-", "−");
}

export function duration(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  if (whole < 120) return `${whole} s`;
  if (whole < 7200) return `${Math.round(whole / 60)} min`;
  return whole < 172800 ? `${Math.round(whole / 3600)} h` : `${Math.round(whole / 86400)} days`;
}

/** The words for the left and the right side of a section. */
export const sides = (turns) => ({ left: ["inward", "outward"], right: ["outward", "inward"] })[turns] ?? ["left", "right"];

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
