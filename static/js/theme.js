// A plain script in the head, so that a page never flashes in the wrong theme. The admin site uses the same key.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "auto";

addEventListener("click", (event) => {
  if (event.target.id !== "theme") return;
  const chosen = document.documentElement.dataset.theme;
  const dark = chosen === "dark" || (chosen === "auto" && matchMedia("(prefers-color-scheme: dark)").matches);
  localStorage.setItem("theme", dark ? "light" : "dark");
  location.reload();
});
