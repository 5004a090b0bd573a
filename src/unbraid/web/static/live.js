// Keeps the page equal to what the server would give now.
// It tells the other scripts with two events on the document: "updating", then "updated".
import { morph } from "./morph.js";
import { $ } from "./requests.js";

const POLL_MS = 400;
const HIDDEN_MS = 5000;
const CLOCK_MS = 30_000; // Waiting times grow even when nothing is written.
const SOURCES_MS = 5000; // A source that is killed writes nothing either.

// What is asked for. A script changes it to hold a page on what the reader is looking at.
export const address = new URL(location);

// The page says which revision it shows, so that an unchanged one is not fetched again.
let revision = Number(document.body.dataset.revision);
let refreshedAt = Date.now();
let askedAt = 0;
let underWay = Promise.resolve();

// After the person's own change. If the server has gone since, the next poll says so.
export const refresh = () => update({ own: true }).catch(() => (revision = null));

// One at a time, so that an older page never replaces a newer one.
function update(detail) {
  const turn = underWay.then(() => fetchAndShow(detail));
  underWay = turn.catch(() => {});
  return turn;
}

async function fetchAndShow({ own }) {
  const detail = { own, askedAt: performance.now() };
  const asked = address.href;
  const response = await fetch(asked);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!$("#frame", page)) throw new Error(`The server failed (${response.status}).`);
  if (asked !== address.href) return (revision = null);
  refreshedAt = Date.now();
  document.dispatchEvent(new CustomEvent("updating", { detail }));
  document.title = page.title;
  morph($("#frame"), $("#frame", page));
  document.dispatchEvent(new CustomEvent("updated", { detail }));
}

async function poll() {
  const started = performance.now();
  try {
    // A tab in the background keeps up too, more slowly, because its title has the count.
    if (!document.hidden || Date.now() - askedAt > HIDDEN_MS) await catchUp();
  } catch {
    revision = null;
    $("#offline").hidden = false;
  }
  // A page that is slow to make is asked for less often, so that it leaves the server to others.
  setTimeout(poll, Math.min(Math.max(POLL_MS, 2 * (performance.now() - started)), HIDDEN_MS));
}

async function catchUp() {
  askedAt = Date.now();
  const response = await fetch("/api/revision");
  if (response.status === 401) return location.reload();
  const now = await response.json();
  const isStale = now !== revision || Date.now() - refreshedAt > ($("#sources") ? SOURCES_MS : CLOCK_MS);
  revision = now;
  if (isStale) await update({ own: false });
  $("#offline").hidden = true;
}

setTimeout(poll, POLL_MS);
