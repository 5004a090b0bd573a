// What the buttons and keys do. A button names its action in data-action and its key in data-key.
import { channelOf, choose, chosen, idOf, rows, step } from "./cursor.js";
import "./imports.js";
import { refresh } from "./live.js";
import { $, $$, ask, link, post, toast } from "./requests.js";

async function correct(kind, body, outcome) {
  await post(`/api/corrections/${kind}`, body);
  await refresh();
  toast(outcome, { undo: true });
}

// Resolves to a conversation's id, to null for one of its own, or to undefined if cancelled.
async function chooseConversation(target, title, { alone }) {
  const dialog = $("#chooser");
  const field = $("input", dialog);
  $("h2", dialog).textContent = title;
  $("[value=alone]", dialog).hidden = !alone;
  field.value = "";
  field.oninput = async () => {
    const q = field.value;
    const response = await fetch(link("/choices", { ...target, q }));
    const html = response.ok ? await response.text() : "";
    if (q === field.value) $(".choices", dialog).innerHTML = html; // Escaped by the server.
  };
  await field.oninput();
  const answer = await ask(dialog);
  return answer === "alone" ? null : answer ? decodeURIComponent(answer.slice("into:".length)) : undefined;
}

const actions = {
  async done(target, button) {
    if (!("leaves" in button.dataset)) return correct("done", target, "Marked done.");
    await post("/api/corrections/done", target);
    sessionStorage.outcome = "Marked done.";
    location.assign(sessionStorage.inbox ?? "/");
  },
  answer: (target) => correct("done", { ...target, answer: target.id }, "Marked done, with its answer."),
  reopen: (target) => correct("reopen", target, "Reopened."),
  split: (target) => correct("split", target, "Split into two conversations."),
  async move(target) {
    const into = await chooseConversation(target, "Move the message to…", { alone: true });
    if (into !== undefined) await correct("move", { ...target, into }, "Moved.");
  },
  async merge(target) {
    const into = await chooseConversation(target, "Merge the conversation with…", { alone: false });
    if (into !== undefined) await correct("merge", { ...target, into }, "Merged.");
  },
  async undo() {
    const { undone } = await post("/api/corrections/undo");
    await refresh();
    toast(`Undone: ${undone}.`);
  },
  async draft(target, button) {
    button.disabled = true;
    try {
      const { text } = await post("/api/drafts", target);
      // Unlike setting the value, this lets Ctrl-Z bring back what was typed.
      $("#draft").select();
      document.execCommand("insertText", false, text);
    } finally {
      button.disabled = false;
    }
  },
  async copy() {
    if (navigator.clipboard) {
      await navigator.clipboard.writeText($("#draft").value);
    } else {
      // Over plain HTTP from another machine, the browser offers only this.
      $("#draft").select();
      document.execCommand("copy");
    }
    toast("Copied. Paste it into the channel.");
  },
  open: (target) => location.assign(link("/conversation", target)),
  browse: () => $("#files").click(),
  help: () => ask($("#help")),
};

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button[data-action]");
  if (!button) return;
  const owner = button.closest("[data-id]") ?? chosen();
  try {
    await actions[button.dataset.action](owner && { channel: channelOf(owner), id: idOf(owner) }, button);
  } catch (error) {
    toast(error.message, { failed: true });
  }
});

function controlFor(key) {
  const all = $$(`[data-key="${CSS.escape(key)}"]`);
  const ofRow = all.find((control) => chosen()?.contains(control));
  return ofRow ?? all.find((control) => !control.closest("li, [hidden]"));
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target.closest("#chooser") && ["ArrowDown", "ArrowUp"].includes(key)) {
    const stops = $$("#chooser input, #chooser .choices button");
    stops[stops.indexOf(target) + (key === "ArrowDown" ? 1 : -1)]?.focus();
    return event.preventDefault();
  }
  if ($("dialog[open]")) return;
  if (key === "Escape") {
    target.blur();
    return choose(null);
  }
  if (target.matches("input:not([type=checkbox]), textarea")) return;
  if (key === "j" || key === "k") return step(key === "j" ? 1 : -1);
  const control = controlFor(key);
  if (!control || event.repeat || (key === "Enter" && target.matches("a, button"))) return;
  event.preventDefault();
  if (control.matches("input, textarea")) control.focus();
  else control.click();
});

// An edited draft outlives a look at another page.
const draft = $("#draft");
if (draft) {
  const name = JSON.stringify([channelOf(draft), idOf(draft)]);
  draft.value = sessionStorage.getItem(name) ?? draft.value;
  draft.addEventListener("input", () => sessionStorage.setItem(name, draft.value));
}

const around = $("[data-around]")?.dataset.around;
if (around !== undefined) {
  choose(rows().find((row) => row.dataset.id === around), { scroll: "center" });
} else if (!new URL(location).searchParams.has("after")) {
  for (const list of $$(".log, .legend")) list.scrollTo({ top: 1e9 });
}

if ($(".view-inbox")) sessionStorage.inbox = location.href;
if (sessionStorage.outcome) toast(sessionStorage.outcome, { undo: true });
sessionStorage.removeItem("outcome");
