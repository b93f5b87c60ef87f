// How many calls wait for approval, in the navigation of every page.

const REFRESH_MS = 10_000;
const badges = document.querySelectorAll("[data-waiting]");

function show({ waiting }) {
  for (const badge of badges) {
    badge.querySelector("span").textContent = waiting.toLocaleString("en");
    badge.hidden = !waiting;
  }
}

async function refresh() {
  if (document.hidden) return;
  // As a fragment's request, so that it does not change which workspace the browser last opened.
  const reply = await fetch(badges[0].dataset.waiting, { headers: { "HX-Request": "true" } }).catch(() => null);
  if (reply?.headers.get("Content-Type") === "application/json") show(await reply.json());
}

if (badges.length) {
  setInterval(refresh, REFRESH_MS);
  document.addEventListener("visibilitychange", refresh);
  document.addEventListener("waiting-count", ({ detail }) => show(detail));
}
