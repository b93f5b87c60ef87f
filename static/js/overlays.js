// Dialogs, confirmations, menus and toasts.

const TOAST_MS = 6000;
const EDGE = 8;

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-open]");
  if (opener) document.getElementById(opener.dataset.open).showModal();
  if (target.closest("[data-close]")) target.closest("dialog").close();
  if (target.closest("[data-dismiss]")) target.closest(".toast").hidden = true;
});

for (const toast of document.querySelectorAll(".toast.success")) setTimeout(() => toast.remove(), TOAST_MS);

const confirmation = document.getElementById("confirm");
const proceed = confirmation.querySelector("[data-proceed]");
let asking = null;
let confirmed = false;

// Caught on the way down, before the form or htmx acts on the click.
document.addEventListener(
  "click",
  (event) => {
    const button = event.target.closest("[data-confirm]");
    if (!button || confirmed) return;
    event.preventDefault();
    event.stopPropagation();
    asking = button;
    proceed.textContent = button.dataset.confirmAction ?? button.textContent;
    proceed.classList.toggle("danger", button.classList.contains("danger"));
    confirmation.querySelector("h2").textContent = button.dataset.confirmTitle ?? `${proceed.textContent.trim()}?`;
    confirmation.querySelector("p").textContent = button.dataset.confirm;
    confirmation.showModal();
  },
  true,
);

proceed.addEventListener("click", () => {
  confirmation.close();
  confirmed = true;
  asking.click();
  confirmed = false;
});

/** Puts a menu under its button, or above it when there is no room, and keeps it on the screen. */
function place(menu) {
  const button = document.querySelector(`[popovertarget="${menu.id}"]`).getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = menu;
  const left = button.left + width + EDGE > innerWidth ? button.right - width : button.left;
  const top = button.bottom + height + EDGE > innerHeight ? button.top - height - 4 : button.bottom + 4;
  menu.style.left = `${Math.max(EDGE, left)}px`;
  menu.style.top = `${Math.max(EDGE, top)}px`;
}

document.addEventListener(
  "beforetoggle",
  ({ target, newState }) => {
    if (newState === "open" && target.matches(".menu")) requestAnimationFrame(() => place(target));
  },
  true,
);

document.addEventListener("scroll", () => document.querySelectorAll(".menu:popover-open").forEach(place));
