// The rule form: adds and removes conditions, and keeps the builder, the text and the preview in step.
const PAUSE_MS = 200;

const form = document.getElementById("rule-form");
let nodesMade = 0;
let timer;
let edits = 0;

function stamp(templateId, id, parent = "") {
  const template = document.getElementById(templateId).cloneNode(true);
  template.innerHTML = template.innerHTML.replaceAll("__id__", id).replaceAll("__parent__", parent);
  return template.content.firstElementChild;
}

function add(kind, group) {
  const node = stamp(`new-${kind}`, `n${++nodesMade}`, group.dataset.node);
  group.querySelector(".members").append(node);
  if (kind === "group") add("row", node);
  node.querySelector("select, [data-path]").focus();
}

function addCommand(row, button) {
  const command = stamp("operand-runs", row.dataset.node).querySelector("[data-command]");
  button.parentElement.before(command);
  command.querySelector("textarea").focus();
}

function remove(part) {
  const holder = part.parentElement.closest("[data-node], [data-operand]");
  part.remove();
  holder.querySelector(":scope > * > [data-add]").focus();
}

function changeOperator(row, name) {
  const old = row.querySelector("[data-operand]");
  if (old.dataset.operand === name) return;
  const operand = stamp(`operand-${name}`, row.dataset.node);
  for (const kept of ["[data-value]", "[data-source]"]) {
    const [from, to] = [old, operand].map((side) => side.querySelector(kept));
    if (from && to) to.value = from.value;
  }
  old.replaceWith(operand);
  row.querySelector("[data-path]").placeholder = document.getElementById(`operand-${name}`).dataset.examplePath;
}

// Masking and sanitizing each rule some stages out. The chosen stage comes back with a verdict that allows it.
function fitStage(verdict) {
  const { stage } = form.elements;
  const chosen = (stage.dataset.chosen ??= stage.value);
  if (verdict === "mask") stage.value = "result";
  else stage.value = verdict === "sanitize" && ["result", "egress"].includes(chosen) ? "" : chosen;
}

// Says whether the answer still holds. An edit aborts the request, as its answer would undo the edit.
async function ask(live, target, swap) {
  const asked = edits;
  await htmx.ajax("POST", location.href, { source: form, target, swap, values: { live } }).catch(() => {});
  return asked === edits;
}

async function refresh() {
  if (await ask("mirror", form, "none")) await ask("preview", "#preview", "innerHTML");
}

function edited(side) {
  edits += 1;
  if (side) form.elements.edited.value = side;
  htmx.trigger(form, "htmx:abort");
  clearTimeout(timer);
  timer = setTimeout(refresh, PAUSE_MS);
}

form.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-add], [data-remove]");
  if (!button) return;
  if (button.dataset.add === "command") addCommand(button.closest("[data-node]"), button);
  else if (button.dataset.add) add(button.dataset.add, button.closest("[data-node]"));
  else remove(button.closest("[data-command], [data-node]"));
  edited("builder");
});

form.addEventListener("input", ({ target }) => {
  if (target.matches("[data-operator]")) changeOperator(target.closest("[data-node]"), target.value.replace("not ", ""));
  if (target.name === "stage") target.dataset.chosen = target.value;
  if (target.name === "verdict") fitStage(target.value);
  edited(target.name === "text" ? "text" : target.closest("#builder") ? "builder" : null);
});

form.addEventListener("submit", () => clearTimeout(timer));

if (form.elements.tool_name_glob.value) ask("preview", "#preview", "innerHTML");
else if (!document.querySelector('[aria-invalid="true"]')) form.elements.tool_name_glob.focus();
