// What a camera sees on the belt, in words.
import { t } from "./i18n.js";

/** `picture` is a camera's latest, as the API gives it. */
export function surfaceWords({ motion, fill_percent: fill, load_offset_mm: offset_mm, load_side: side }) {
  const runs = { running: t("The belt is seen to run."), stopped: t("The belt is seen to stand.") }[motion];
  const words = [runs ?? t("The picture does not show whether the belt runs.")];
  if (fill != null) words.push(fill ? t("The load fills {fill:.0f}% of the trough.", { fill }) : t("No load is seen."));
  if (side) {
    const size = { offset_mm: Math.abs(offset_mm) };
    const aside = side === "left" ? t("It lies {offset_mm:.0f} mm to the left.", size) : t("It lies {offset_mm:.0f} mm to the right.", size);
    words.push(side === "middle" ? t("It lies in the middle.") : aside);
  }
  return words.join(" ");
}
