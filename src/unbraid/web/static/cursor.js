// The chosen row: a conversation in the inbox, or a message. Keys and buttons act on it.
import { $, $$ } from "./requests.js";

export const rows = () => $$("main li[data-id]").filter((row) => row.offsetParent);
// The server percent-encodes these, because HTML cannot carry every character.
export const channelOf = (element) => decodeURIComponent(element.closest("[data-channel]").dataset.channel);
export const idOf = (element) => decodeURIComponent(element.closest("[data-id]").dataset.id);
export const keyOf = (row) => JSON.stringify([channelOf(row), idOf(row)]);
export const chosen = () => $("main li.chosen");

export function choose(row, { focus = true, scroll = "nearest" } = {}) {
  chosen()?.classList.remove("chosen");
  row?.classList.add("chosen");
  if ($("#selection")) {
    $("#selection").hidden = !row;
    braid.pick(row?.dataset.strand ?? null);
  }
  if (!row) return;
  row.tabIndex = -1;
  if (focus) row.focus({ preventScroll: true });
  if (scroll) row.scrollIntoView({ block: scroll });
}

export function step(by) {
  const all = rows();
  const index = all.indexOf(chosen());
  const top = Math.max($(".log")?.getBoundingClientRect().top ?? 0, 0);
  const firstInView = all.find((row) => row.getBoundingClientRect().top >= top);
  choose(index < 0 ? firstInView : (all[index + by] ?? all[index]));
}

// In the braid, its own listener has already picked or released the strand.
document.addEventListener("click", ({ target }) => {
  const row = target.closest("main li[data-id]");
  if (!getSelection().isCollapsed || target.closest("time a")) return;
  if (target.closest(".legend a")) choose($(`#s${braid.picked}`), { scroll: null });
  else if (row?.matches(".row")) choose(row === chosen() ? null : row);
  else if (row) choose(row, { focus: false, scroll: null });
});
