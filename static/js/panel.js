// The detail panel beside a list. htmx fills it; this marks its row, and closes it without reloading the list.

const slot = document.getElementById("panel");
const markedRow = () => document.querySelector('[hx-target="#panel"][aria-current]');

function markRow(link) {
  markedRow()?.removeAttribute("aria-current");
  link?.setAttribute("aria-current", "true");
}

slot?.addEventListener("htmx:afterSettle", ({ target, detail }) => {
  if (target !== slot) return;
  const { elt } = detail.requestConfig;
  if (!slot.contains(elt) && elt.isConnected) markRow(elt);
  slot.querySelector(".panel")?.focus();
});

slot?.addEventListener("click", (event) => {
  const close = event.target.closest("[data-panel-close]");
  if (!close) return;
  event.preventDefault();
  slot.replaceChildren();
  // The mark has htmx load the page afresh when Back returns here.
  history.replaceState({ htmx: true }, "");
  history.pushState({ htmx: true }, "", close.href);
  (markedRow() ?? document.getElementById("main")).focus();
  markRow(null);
});

if (slot?.firstElementChild) {
  markRow([...document.querySelectorAll('[hx-target="#panel"]')].find((link) => link.pathname === location.pathname));
  slot.querySelector(".panel")?.focus();
}
