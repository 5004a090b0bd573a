// Brings the reader back to where they were: after Back, a reload, or closing a conversation.
import { channelOf, choose, chosen, idOf, rows } from "./cursor.js";
import { address, refresh } from "./live.js";
import { $, toast } from "./requests.js";

const PLACES_KEPT = 40;
const here = location.pathname + location.search;
const load = (name) => JSON.parse(sessionStorage.getItem(name));
const save = (name, value) => sessionStorage.setItem(name, JSON.stringify(value));
const keyOf = (row) => row && JSON.stringify([channelOf(row), idOf(row)]);
const scroller = () => $(".log") ?? document.scrollingElement;
const top = (row) => row.getBoundingClientRect().top;

function remember() {
  // Rows come and go, so the place is a row's, and a number of pixels only if that row has gone.
  const edge = $(".log")?.getBoundingClientRect().top ?? 0;
  const anchor = rows().find((row) => top(row) >= edge);
  const place = {
    search: address.search,
    chosen: keyOf(chosen()),
    index: rows().indexOf(chosen()),
    anchor: keyOf(anchor),
    offset: anchor && top(anchor),
    scrolled: scroller().scrollTop,
  };
  const others = (load("places") ?? []).filter(([page]) => page !== here);
  save("places", [...others.slice(-PLACES_KEPT), [here, place]]);
}

async function restore(place, { successor }) {
  if (place.search !== address.search) {
    address.search = place.search;
    await refresh();
  }
  const all = rows();
  const find = (key) => all.find((row) => keyOf(row) === key);
  const anchor = place.scrolled && find(place.anchor);
  scroller().scrollTop = place.scrolled;
  if (anchor) scroller().scrollTop += top(anchor) - place.offset;
  const next = successor && place.index >= 0 ? all[Math.min(place.index, all.length - 1)] : null;
  const row = find(place.chosen) ?? next;
  if (row) choose(row, { scroll: null });
}

// Back to the list that the reader came from, which then shows the toast.
export function leave(...outcome) {
  save("returning", { outcome });
  location.assign(load("list") ?? $("[data-returns]").href);
}

// The inbox's link leads to the inbox as it was left, unless the channel is another.
document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-returns]");
  const left = load("inbox");
  const channel = (href) => new URL(href, location).searchParams.get("channel");
  if (!link || !left || channel(left) !== channel(link.href) || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  save("returning", {});
  location.assign(left);
});

// Resolves to whether there was a place to come back to.
export async function arrive() {
  const returning = load("returning");
  sessionStorage.removeItem("returning");
  if ($(".view-inbox")) save("inbox", here);
  if ($(".view-inbox, .view-search, .view-ask, .view-faq, .view-braid, .view-overview, .view-activity")) save("list", here);
  if (returning?.outcome) toast(...returning.outcome);
  const how = performance.getEntriesByType("navigation")[0]?.type;
  const place = new Map(load("places")).get(here);
  const isBack = place && (returning || how === "back_forward" || how === "reload");
  if (isBack) await restore(place, { successor: Boolean(returning?.outcome) });
  return isBack;
}

history.scrollRestoration = "manual";
addEventListener("pagehide", remember);
addEventListener("pageshow", ({ persisted }) => persisted && refresh().then(arrive));
