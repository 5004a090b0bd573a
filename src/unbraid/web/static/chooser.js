// The dialog that asks which conversation a message or another conversation is to join.
import { morphChildren } from "./morph.js";
import { $, $$, ask, element, link } from "./requests.js";

const dialog = $("#chooser");
const field = $("input", dialog);
const list = $(".choices", dialog);
let target = null;

async function fill() {
  const asked = link("/choices", { ...target, q: field.value });
  const response = await fetch(asked).catch(() => null);
  const html = response?.ok && (await response.text());
  if (asked !== link("/choices", { ...target, q: field.value })) return;
  const failure = element("div", {}, element("p", { className: "none" }, "The conversations could not be listed."));
  morphChildren(list, html ? new DOMParser().parseFromString(html, "text/html").body : failure);
}

// The list never shows what an earlier search found, so nothing stale can be chosen.
function search() {
  list.replaceChildren(element("p", { className: "none" }, "Looking…"));
  return fill();
}

// Resolves to a conversation's id, to null for one of its own, or to undefined if cancelled.
export async function chooseConversation(about, title, { alone }) {
  target = about;
  $("h2", dialog).textContent = title;
  $("[value=alone]", dialog).hidden = !alone;
  field.value = "";
  search();
  const answer = await ask(dialog);
  list.replaceChildren();
  return answer === "alone" ? null : answer ? decodeURIComponent(answer.slice("into:".length)) : undefined;
}

field.addEventListener("input", search);
document.addEventListener("updated", () => dialog.open && fill());

dialog.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target === field) {
    event.preventDefault();
    if (field.value.trim() && !event.isComposing) $("button", list)?.click();
  } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    event.preventDefault();
    const stops = [field, ...$$("button", list)];
    stops[stops.indexOf(event.target) + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
  }
});
