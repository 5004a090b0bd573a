// What the buttons and keys do. A button names its action in data-action and its key in data-key.
import { choose, chosen, rows, step, targetOf } from "./cursor.js";
import { decisions } from "./decisions.js";
import { copy } from "./draft.js";
import { imports } from "./imports.js";
import { address, refresh } from "./live.js";
import { llm } from "./llm.js";
import { openLoom } from "./loom.js";
import { askName } from "./person.js";
import { arrive } from "./place.js";
import { replies } from "./replies.js";
import { $, $$, ask, link, toast } from "./requests.js";

const actions = {
  ...decisions,
  ...imports,
  ...llm,
  ...replies,
  copy,
  name: askName,
  open: (target) => location.assign(link("/conversation", { ...target, only: address.searchParams.get("only") })),
  letGo: () => choose(null),
  help: () => ask($("#help")),
  dismiss: (_, button) => (button.closest("#toast, #imported").hidden = true),
};

// One at a time: until the page shows what an action did, the next would be aimed at the old page.
let busy = false;

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button[data-action]");
  if (!button || busy) return;
  const owner = button.closest("[data-id]") ?? chosen();
  busy = true;
  document.body.classList.add("busy");
  try {
    await actions[button.dataset.action](owner && targetOf(owner), button);
  } catch (error) {
    toast(error.message, { failed: true });
    await refresh();
  } finally {
    busy = false;
    document.body.classList.remove("busy");
  }
});

// The chosen row's control, or else the toast's, or else the page's.
function controlFor(key) {
  const all = $$(`[data-key="${CSS.escape(key)}"]`).filter((control) => !control.closest("[hidden]"));
  const within = (part) => all.find((control) => part?.contains(control));
  return within(chosen()) ?? within($("#toast")) ?? all.find((control) => !control.closest("li"));
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || $("dialog[open]")) return;
  if (key === "Escape") {
    target.blur();
    return choose(null);
  }
  if (target.matches("input:not([type=checkbox]), textarea")) return;
  if (key === "j" || key === "k") return step(key === "j" ? 1 : -1);
  if (key === "Enter" && target.matches("a, button, summary")) return event.repeat && event.preventDefault();
  const control = controlFor(key);
  if (!control || event.repeat) return;
  event.preventDefault();
  if (control.matches("input:not([type=checkbox]), textarea")) control.focus();
  else control.click();
});

const isBack = await arrive();
openLoom({ isBack });
const around = $("[data-around]")?.dataset.around;
if (!isBack && around !== undefined) choose(rows().find((row) => row.dataset.id === around), { scroll: "center" });
// What waits for a reply is at the end.
if (!isBack && around === undefined && $("#head .state:is(.unanswered, .waiting)") && !address.searchParams.has("after")) {
  $(".messages > li:last-child").scrollIntoView({ block: "nearest" });
}
if ($("#question")?.value === "") $("#question").focus();
document.body.dataset.ready = "";
