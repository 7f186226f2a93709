// On a phone the menu and the tabs scroll sideways, so the current page's name may start out of sight.
for (const current of document.querySelectorAll("nav > a[aria-current]")) {
  const [menu, link] = [current.parentElement, current].map((node) => node.getBoundingClientRect());
  if (link.right > menu.right) current.parentElement.scrollLeft = link.left - menu.left - (menu.width - link.width) / 2;
}
