// Keyboard shortcuts. Single keys pause while someone types, and can be turned off.

const visible = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());

function moveRow(step) {
  const links = visible("main .row-link");
  const focused = links.findIndex((link) => (link.closest("tr, li") ?? link).contains(document.activeElement));
  const from = focused >= 0 ? focused : links.findIndex((link) => link.hasAttribute("aria-current"));
  const next = links[from < 0 ? 0 : from + step];
  next?.focus();
  if (next?.matches('[hx-target="#panel"]') && document.querySelector(".panel")) next.click();
}

const open = (id) => document.getElementById(id)?.showModal();

const SINGLE_KEYS = new Map([
  ["/", () => (visible("[data-search]").length ? visible("[data-search]")[0].focus() : open("jump"))],
  ["j", () => moveRow(1)],
  ["k", () => moveRow(-1)],
  ["?", () => open("shortcuts")],
]);

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing || event.altKey) return;
  if (document.querySelector("dialog[open]")) return;
  if (event.ctrlKey || event.metaKey) {
    if (event.key !== "k" || !document.getElementById("jump")) return;
    event.preventDefault();
    open("jump");
  } else if (event.key === "Escape") {
    if (!document.querySelector(":popover-open")) document.querySelector("[data-panel-close]")?.click();
  } else if (SINGLE_KEYS.has(event.key) && document.documentElement.dataset.shortcuts !== "off") {
    if (event.target.matches('textarea, select, input:not([type="checkbox"], [type="radio"])')) return;
    event.preventDefault();
    SINGLE_KEYS.get(event.key)();
  }
});
