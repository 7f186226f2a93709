// A verdict ripens as the belt runs, so the open ledger follows it.
import { refreshParts } from "./parts.js";

setInterval(() => document.hidden || refreshParts(), 5000);
