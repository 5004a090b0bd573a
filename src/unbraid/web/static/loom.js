// The braid's page: what is picked out, and which part of the channel stays in view.
import { choose, chosen, idOf, rows } from "./cursor.js";
import { address, refresh } from "./live.js";
import { $, $$ } from "./requests.js";

const ROWS_BEFORE_SLIDING = 400;
const query = address.searchParams;
const put = (params, name, value) => (value == null ? params.delete(name) : params.set(name, value));

function draw() {
  if (!$("#loom")) return;
  $("#hide-others").checked = query.has("alone");
  $("#selection").hidden = !chosen();
  braid.pick(chosen()?.dataset.strand ?? (query.has("pick") ? $("#loom").dataset.picked : null) ?? null);
  for (const link of $$(".more")) {
    const next = new URL(link.href);
    for (const name of ["pick", "alone"]) put(next.searchParams, name, query.get(name));
    link.href = next;
  }
}

function showFrom(anchor) {
  for (const name of ["before", "after", "around", "start", "rows"]) put(query, name, anchor[name]);
}

// New messages make the last page longer. It slides only under a reader who follows the end.
function pin({ follows = false } = {}) {
  const { start, rows: shown, atEnd } = $("#loom").dataset;
  if (follows && shown > ROWS_BEFORE_SLIDING) return showFrom({});
  query.set("start", decodeURIComponent(start));
  put(query, "rows", atEnd === undefined ? shown : null);
}

// With the others hidden, the server pages through the one conversation.
async function showAround(id) {
  showFrom({ around: id });
  await refresh();
  rows().find((row) => idOf(row) === id)?.scrollIntoView({ block: "center" });
}

document.addEventListener("chosen", () => {
  if (!$("#loom")) return;
  const [before, strand] = [query.get("pick"), braid.picked];
  put(query, "pick", chosen() && idOf(chosen()));
  draw();
  if (query.has("alone") && strand !== braid.picked) showAround(query.get("pick") ?? before);
  else if ($("#elsewhere")) refresh();
});

document.addEventListener("change", ({ target }) => {
  if (target.id !== "hide-others") return;
  put(query, "alone", target.checked ? 1 : null);
  draw();
  if (query.has("pick")) showAround(chosen() ? idOf(chosen()) : query.get("pick"));
});

document.addEventListener("click", (event) => {
  const target = event.target.closest("#loom [data-strand]");
  if (!target || event.target.closest("time a") || !getSelection().isCollapsed) return;
  event.preventDefault();
  if (target.matches(".row")) choose(target === chosen() ? null : target);
  else if (target.dataset.strand === braid.picked) choose(null);
  else choose(document.getElementById(`s${target.dataset.strand}`), { scroll: "center" });
});

let follows = false;
let hadFocus = false;
document.addEventListener("updating", () => {
  const log = $(".log");
  const isAtBottom = log && log.scrollHeight - log.scrollTop - log.clientHeight < 30;
  follows = isAtBottom && !chosen() && "atEnd" in $("#loom").dataset;
  hadFocus = document.activeElement === chosen();
});
document.addEventListener("updated", () => {
  if (!$("#loom")) return;
  // A row that has moved to another block of the log is another element.
  const row = chosen() ?? $$(".row").find((each) => idOf(each) === query.get("pick"));
  row?.setAttribute("data-chosen", "");
  row?.setAttribute("tabindex", -1);
  if (hadFocus) row?.focus({ preventScroll: true });
  pin({ follows });
  draw();
  if (follows) $(".log").scrollTop = 1e9;
});

export function openLoom({ isBack }) {
  if (!$("#loom")) return;
  if (!isBack) {
    const find = (name) => $$(".row").find((row) => idOf(row) === query.get(name));
    const row = find("pick") ?? (query.has("pick") ? null : find("around"));
    if (!query.has("after")) for (const list of $$(".log, .legend")) list.scrollTop = 1e9;
    if (row) choose(row, { scroll: query.has("around") ? "center" : null });
  }
  pin();
  draw();
}
