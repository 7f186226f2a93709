import { byId } from "./dom.js";

byId("print").addEventListener("click", () => print());
if (byId("counting")) setTimeout(() => location.reload(), 5000);
