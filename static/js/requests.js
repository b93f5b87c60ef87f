// What surrounds a request: progress on its button, focus and announcements after it, and Retry when it fails.
import { announce } from "./announce.js";

const banner = document.getElementById("retry-banner");
let failed = null;

function focusFirstError(root) {
  const invalid = root.querySelector('[aria-invalid="true"]') ?? root.querySelector("[data-form-errors]");
  for (const fold of root.querySelectorAll('details:has([aria-invalid="true"])')) fold.open = true;
  invalid?.focus();
}

function clearProgress() {
  for (const button of document.querySelectorAll('.button[aria-busy="true"]')) button.removeAttribute("aria-busy");
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  const posts = (submitter?.formMethod || form.method) === "post";
  if (event.defaultPrevented || !posts) return;
  // A second click would create the thing twice.
  if (submitter?.ariaBusy === "true") event.preventDefault();
  submitter?.setAttribute("aria-busy", "true");
});

document.addEventListener("change", ({ target }) => target.closest("form[data-autosubmit]")?.requestSubmit());
window.addEventListener("pageshow", clearProgress);

function buttonOf({ requestConfig }) {
  const button = requestConfig.triggeringEvent?.submitter ?? requestConfig.elt;
  return button.matches(".button") ? button : null;
}

function explainFailure(status) {
  if (status === 0) return "Could not reach Callgate.";
  if (status === 403) return "Your role does not allow that, or you were signed out.";
  if (status === 404) return "That no longer exists.";
  return `Callgate could not do that (error ${status}).`;
}

function showFailure({ detail }) {
  failed = detail.requestConfig;
  banner.querySelector("p").textContent = explainFailure(detail.xhr.status);
  banner.hidden = false;
}

document.addEventListener("htmx:beforeSend", ({ detail }) => buttonOf(detail)?.setAttribute("aria-busy", "true"));
document.addEventListener("htmx:responseError", showFailure);
document.addEventListener("htmx:sendError", showFailure);

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  buttonOf(detail)?.removeAttribute("aria-busy");
  if (detail.successful && detail.requestConfig.path === failed?.path) banner.hidden = true;
});

document.addEventListener("htmx:afterSettle", ({ target, detail }) => {
  const news = target.matches("[data-announce]") ? target : target.querySelector("[data-announce]");
  if (news) announce(news.textContent);
  // A form that checks itself while someone types must leave the focus with them.
  if (detail.xhr?.status === 422 && detail.requestConfig.triggeringEvent?.type === "submit") focusFirstError(target);
});

banner.querySelector("[data-retry]").addEventListener("click", () => {
  banner.hidden = true;
  const { verb, path, elt, triggeringEvent } = failed;
  if (elt.isConnected) htmx.ajax(verb, path, { source: elt, event: triggeringEvent, target: failed.target });
  else location.reload();
});

focusFirstError(document);

const shownOnce = document.querySelector("[data-reload-url]");
if (shownOnce) history.replaceState(null, "", shownOnce.dataset.reloadUrl + location.hash);
