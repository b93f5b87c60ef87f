// The Ctrl/Cmd-K dialog: type to narrow a list of places, Enter to go.

function setUp(dialog) {
  const input = dialog.querySelector("input");
  const places = [...dialog.querySelectorAll('[role="option"]')];
  const shown = () => places.filter((place) => !place.hidden);
  let chosen = null;

  function choose(place) {
    chosen = place;
    for (const each of places) each.ariaSelected = String(each === place);
    input.setAttribute("aria-activedescendant", place?.id ?? "");
    place?.scrollIntoView({ block: "nearest" });
  }

  function narrow() {
    const words = input.value.toLowerCase().split(/\s+/);
    for (const place of places) place.hidden = !words.every((word) => place.textContent.toLowerCase().includes(word));
    dialog.querySelector(".jump-none").hidden = shown().length > 0;
    choose(shown()[0]);
  }

  input.addEventListener("input", narrow);
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter") chosen?.click();
    if (!step) return;
    event.preventDefault();
    choose(shown().at((shown().indexOf(chosen) + step) % shown().length));
  });
  dialog.addEventListener("close", () => {
    input.value = "";
    narrow();
  });
  narrow();
}

const dialog = document.getElementById("jump");
if (dialog) setUp(dialog);
