// What appears over the chat: toasts, questions, an enlarged photo, and the list of suggestions.

import { $, element } from "./render.js";

let toastTimer;

export function toast(text) {
  Object.assign($("#toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").hidden = true), 4000);
}

// Resolves to the key of the choice made, or to "".
export function ask(text, choices) {
  const dialog = $("#dialog");
  $("#dialog p").textContent = text;
  $("#dialog div").replaceChildren(
    ...Object.entries(choices).map(([value, label]) => element("button", { value }, label)));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

export function enlarge(url) {
  $("#viewer img").src = url;
  $("#viewer").showModal();
}

// The arrow keys go through the suggestions, and Enter then takes the one reached.
export function steerSuggestions(event) {
  const options = [...$("#suggestions").querySelectorAll("button")];
  const at = options.findIndex((option) => option.classList.contains("active"));
  if (event.key === "Enter" && at >= 0) {
    options[at].click();
  } else if (options.length && ["ArrowDown", "ArrowUp"].includes(event.key)) {
    const next = options.at(event.key === "ArrowUp" ? Math.max(at, 0) - 1 : (at + 1) % options.length);
    for (const option of options) option.classList.toggle("active", option === next);
    next.scrollIntoView({ block: "nearest" });
  } else {
    return;
  }
  event.preventDefault();
}

$("#viewer").onclick = () => $("#viewer").close();
