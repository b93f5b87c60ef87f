/** Has a screen reader say `text`, without moving the focus. */
export function announce(text) {
  document.getElementById("announcer").textContent = text;
}
