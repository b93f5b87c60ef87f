// Makes a signing secret in the browser, and shows it so that it can be copied before it is saved.

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-generate]");
  if (!button) return;
  const input = document.getElementById(button.dataset.generate);
  const bytes = crypto.getRandomValues(new Uint8Array(24));
  input.type = "text";
  input.value = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  input.focus();
  input.select();
});
