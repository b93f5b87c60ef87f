// Copy buttons, in-page tabs, exact times and saved preferences.
import { announce } from "./announce.js";

const YEAR_SECONDS = 365 * 24 * 60 * 60;
const EXACT_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

async function copy(text, button) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Browsers withhold the clipboard API from a console that is served over plain HTTP on an intranet.
  const holder = Object.assign(document.createElement("textarea"), { value: text, className: "visually-hidden" });
  button.after(holder);
  holder.select();
  document.execCommand("copy");
  holder.remove();
  button.focus();
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  await copy(button.dataset.copy, button);
  button.toggleAttribute("data-copied", true);
  announce("Copied");
  setTimeout(() => button.removeAttribute("data-copied"), 2000);
});

const tabsBeside = (tab) => [...tab.parentElement.querySelectorAll('[role="tab"]')];

document.addEventListener("click", ({ target }) => {
  const chosen = target.closest('[role="tab"]');
  for (const tab of chosen ? tabsBeside(chosen) : []) {
    tab.ariaSelected = String(tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
});

document.addEventListener("keydown", ({ target, key }) => {
  const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
  if (!step || target.role !== "tab") return;
  const tabs = tabsBeside(target);
  const next = tabs.at((tabs.indexOf(target) + step) % tabs.length);
  next.click();
  next.focus();
});

htmx.onLoad((root) => {
  for (const time of root.querySelectorAll("time.ago")) {
    time.dataset.exact = EXACT_TIME.format(new Date(time.dateTime));
    // In a row that is a link, the link's own focus shows it.
    if (!time.closest("a, tr:has(.row-link)")) time.tabIndex = 0;
  }
});

// The server reads these cookies, so the next page arrives in the right theme.
document.addEventListener("change", ({ target }) => {
  const name = target.dataset.preference;
  if (!name) return;
  const value = target.type === "checkbox" && !target.checked ? "off" : target.value;
  document.documentElement.dataset[name] = value;
  document.cookie = `callgate_${name}=${value}; path=/; max-age=${YEAR_SECONDS}; samesite=lax`;
});
