// Keeps the page up to date, without taking the reader's place, focus or selection away.
import { choose, chosen, keyOf, rows } from "./cursor.js";
import { $, $$ } from "./requests.js";

const POLL_MS = 1000;
const CLOCK_MS = 30_000; // Waiting times grow even when nothing is written.

const shown = new Map($$("[data-live]").map((part) => [part.id, part.outerHTML]));
let revision = null;
let refreshedAt = 0;
let latest = 0;

// After a change. If the server has gone since, the next poll says so and tries again.
export const refresh = () => update().catch(() => (revision = null));

async function update() {
  const turn = ++latest;
  const address = new URL(location);
  const start = $("[data-start]")?.dataset.start;
  if (start !== undefined) address.searchParams.set("start", decodeURIComponent(start));
  const response = await fetch(address);
  const html = await response.text();
  if (turn !== latest) return;
  if (response.status === 404) return location.reload();
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(html, "text/html");
  document.title = page.title;
  refreshedAt = Date.now();
  for (const part of $$("[data-live]", page)) {
    const old = document.getElementById(part.id);
    if (!old) return location.reload();
    if (shown.get(part.id) === part.outerHTML) continue;
    shown.set(part.id, part.outerHTML);
    keepingPlace(old, () => old.replaceWith(part));
  }
}

function keepingPlace(old, replace) {
  const row = chosen();
  const place = row && { key: keyOf(row), index: rows().indexOf(row) };
  const controls = $$("a, button", old);
  const focused = document.activeElement;
  const focus = old.contains(focused);
  const scrolled = [".log", ".legend"].filter((name) => $(name, old)).map((name) => {
    const { scrollTop, scrollHeight, clientHeight } = $(name, old);
    const follows = !row && scrollHeight - scrollTop - clientHeight < 30;
    return [name, follows ? 1e9 : scrollTop];
  });
  const { id, scrollTop } = old;

  replace();

  const part = document.getElementById(id);
  part.scrollTop = scrollTop;
  if (row && !row.isConnected) {
    // A row that has left hands over to the one that took its place.
    const all = $$("li[data-id]", part);
    const same = all.find((each) => keyOf(each) === place.key);
    choose(same ?? all[Math.min(place.index, all.length - 1)], { focus, scroll: null });
  }
  if (focus && !row?.contains(focused)) {
    $$("a, button", part)[controls.indexOf(focused)]?.focus({ preventScroll: true });
  }
  for (const [name, top] of scrolled) $(name, part)?.scrollTo({ top });
}

async function poll() {
  const busy = document.hidden || $("dialog[open]") || $("main :active") || isSelecting();
  try {
    if (!busy) {
      const response = await fetch("/api/revision");
      if (response.status === 401) return location.reload();
      const now = await response.json();
      if (now !== revision || Date.now() - refreshedAt > CLOCK_MS) await update();
      revision = now;
      $("#offline").hidden = true;
    }
  } catch {
    $("#offline").hidden = false;
  }
  setTimeout(poll, POLL_MS);
}

const isSelecting = () => !getSelection().isCollapsed;

setTimeout(poll, POLL_MS);
