// What the person has had the time to see. An action goes no further than that.
import { $, $$, toast } from "./requests.js";

const READ_MS = 2000; // For a message that arrives while the page is open.
const REACTION_MS = 500;

// For each element with data-last: the last message seen, and since when a later one has shown.
const records = new WeakMap();

export const seenOf = (element) => {
  const owner = element.closest("[data-last]");
  return owner ? decodeURIComponent(records.get(owner)?.seen ?? owner.dataset.last) : undefined;
};

export const hasUnseen = (element) => seenOf(element) !== decodeURIComponent(element.closest("[data-last]").dataset.last);

export function markSeen(element) {
  const owner = element.closest("[data-last]");
  if (owner) records.set(owner, { seen: owner.dataset.last });
}

function isInView(owner) {
  const shown = owner.matches("li") ? owner : $$(".messages > li").find((row) => row.dataset.id === owner.dataset.last);
  const box = shown?.getBoundingClientRect();
  return box && box.top < innerHeight && box.bottom > 0 && !document.hidden && getSelection().isCollapsed && !$("dialog[open]");
}

function watch() {
  for (const owner of $$("[data-last]")) {
    const record = records.get(owner);
    const { last } = owner.dataset;
    if (!record) markSeen(owner);
    else if (record.seen === last) continue;
    else if (record.showing !== last || !isInView(owner)) Object.assign(record, { showing: last, since: Date.now() });
    else if (Date.now() - record.since > READ_MS) markSeen(owner);
  }
}

watch();
setInterval(watch, 250);
document.addEventListener("updated", watch);

// A click that was aimed before the list moved would hit the row that has slid under it.
let pointer = null;
let under = null;
let slid = null;
const rowUnderPointer = () => pointer && document.elementFromPoint(...pointer)?.closest("main li[data-id]");

document.addEventListener("pointermove", (event) => (pointer = [event.clientX, event.clientY]));
document.addEventListener("updating", () => (under = rowUnderPointer()));
document.addEventListener("updated", ({ detail }) => {
  const row = rowUnderPointer();
  if (!detail.own && under && row && row !== under) slid = { row, at: Date.now() };
});

let lastPress = { at: 0 };

function isAccident(event) {
  const { target, detail: clicks, clientX: x, clientY: y } = event;
  const button = target.closest("button[data-action]");
  if (!clicks) return false; // From the keyboard.
  // A second tap does not always count as the second half of a double click.
  const isNear = Date.now() - lastPress.at < REACTION_MS && Math.hypot(x - lastPress.x, y - lastPress.y) < 20;
  if ((clicks > 1 && (button || isNear)) || (isNear && event.pointerType === "touch")) return true;
  if (button && slid?.row.contains(button) && Date.now() - slid.at < REACTION_MS) {
    toast("The list moved just then, so nothing was done.");
    return true;
  }
  if (button || target.closest("dialog button")) lastPress = { at: Date.now(), x, y };
  return false;
}

document.addEventListener(
  "click",
  (event) => {
    if (!isAccident(event)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  },
  { capture: true },
);
