// Keeps the approvals on a page up to date. New ones are added at the end, so that nothing being read moves.

const newBelow = document.getElementById("new-below");
const cards = () => [...document.querySelectorAll("[data-approval]")];
const idsOf = (list) => list.map((card) => card.dataset.approval).join(" ");
const unseen = new Set();

const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) watcher.unobserve(target);
    unseen[isIntersecting ? "delete" : "add"](target);
  }
  newBelow.hidden = !unseen.size;
});

newBelow?.addEventListener("click", () => [...unseen][0].scrollIntoView());

document.addEventListener("htmx:configRequest", (event) => {
  if (!event.target.matches("[data-news]")) return;
  if (document.hidden) return event.preventDefault();
  event.detail.parameters.shown = idsOf(cards());
  event.detail.parameters.open = idsOf(cards().filter((card) => !card.querySelector(".outcome > *")));
});

document.addEventListener("htmx:load", ({ target }) => {
  if (target.matches("#arrivals > [data-approval]")) watcher.observe(target);
});

// The button that had the focus is gone once it has been pressed.
document.addEventListener("htmx:afterSwap", ({ target, detail }) => {
  if (target.matches(".outcome") && detail.requestConfig?.verb === "post") target.focus({ preventScroll: true });
});
