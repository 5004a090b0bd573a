// The chosen row: a conversation in the inbox, or a message. Keys and buttons act on it.
// It follows the focus. The event "chosen" tells of a change.
import { $, $$ } from "./requests.js";

export const rows = () => $$("main li[data-id]").filter((row) => row.offsetParent);
// The server percent-encodes these, because HTML cannot carry every character.
export const channelOf = (element) => decodeURIComponent(element.closest("[data-channel]").dataset.channel);
export const idOf = (element) => decodeURIComponent(element.closest("[data-id]").dataset.id);
export const targetOf = (element) => ({ channel: channelOf(element), id: idOf(element) });
export const chosen = () => $("main li[data-chosen]");

let vacated = null; // Where the chosen row was when it left.

export function choose(row, { focus = true, scroll = "nearest" } = {}) {
  const before = chosen();
  before?.removeAttribute("data-chosen");
  row?.setAttribute("data-chosen", "");
  vacated = null;
  if (row && focus) {
    row.tabIndex = -1;
    row.focus({ preventScroll: true });
  }
  if (row && scroll) row.scrollIntoView({ block: scroll });
  if (row !== before || !row) document.dispatchEvent(new Event("chosen"));
}

export function step(by) {
  const all = rows();
  const index = all.indexOf(chosen());
  if (index >= 0) return choose(all[index + by] ?? all[index]);
  if (vacated !== null) return choose(all[Math.min(vacated, all.length - 1)]);
  const top = Math.max($(".log")?.getBoundingClientRect().top ?? 0, 0);
  choose(all.find((row) => row.getBoundingClientRect().top >= top));
}

// Only after the person's own action. If someone else closes the chosen row, no key may hit the next.
export function chooseSuccessor() {
  const all = rows();
  if (vacated !== null && all.length) choose(all[Math.min(vacated, all.length - 1)], { scroll: null });
  else if (document.activeElement === document.body) chosen()?.focus({ preventScroll: true });
}

let before = -1;
document.addEventListener("updating", () => (before = chosen() ? rows().indexOf(chosen()) : -1));
document.addEventListener("updated", () => {
  if (before >= 0 && !chosen()) vacated = before;
});

document.addEventListener("focusin", ({ target }) => {
  const row = target.closest("main li[data-id]:not(.row)");
  if (row && row !== chosen()) choose(row, { focus: false, scroll: null });
});
// Safari does not focus a button or a link that is clicked.
document.addEventListener("click", ({ target }) => {
  const row = target.closest("main li[data-id]:not(.row)");
  if (row) choose(row, { focus: false, scroll: null });
});
