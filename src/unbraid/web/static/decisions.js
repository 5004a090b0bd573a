// What a person can do to a conversation or a message. Each gets its target and its button.
import { hasUnseen, markSeen, seenOf } from "./attention.js";
import { chooseConversation } from "./chooser.js";
import { chooseSuccessor, targetOf } from "./cursor.js";
import { saveDraft } from "./draft.js";
import { refresh } from "./live.js";
import { hasName, me } from "./person.js";
import { leave } from "./place.js";
import { $, $$, ask, count, post, toast } from "./requests.js";

const words = ({ what, topic, count }) => (count > 1 || !topic ? what : `${what}: ${topic}`);
const undoable = (outcome) => {
  const text = words(outcome);
  return [text[0].toUpperCase() + text.slice(1), { offer: "undo", number: outcome.action }];
};

async function show(...notice) {
  await refresh();
  chooseSuccessor();
  toast(...notice);
}

async function act(path, body) {
  await show(...undoable(await post(`/api/${path}`, { ...body, who: me() })));
}

// Closing and snoozing stop at the last message that the person has seen.
async function setAside(path, body, button, seen) {
  await saveDraft();
  const owner = button.closest("[data-last]");
  const outcome = await post(`/api/${path}`, { ...body, seen, who: me() });
  await refresh();
  if (owner.isConnected && hasUnseen(owner)) {
    markSeen(owner);
    $(".messages > li:last-child")?.scrollIntoView({ block: "center" });
    return toast("A new message has come, so the conversation is not put away yet.", undoable(outcome)[1]);
  }
  if ("leaves" in button.dataset && !$("#note").value.trim()) return leave(...undoable(outcome));
  chooseSuccessor();
  toast(...undoable(outcome));
}

function snoozeEnd(choice) {
  if (choice === "message") return null;
  if (choice === "chosen") return new Date($("#snoozing input").value);
  if (choice === "hour") return new Date(Date.now() + 3_600_000);
  const end = new Date();
  end.setDate(end.getDate() + (choice === "day" ? 1 : (8 - end.getDay()) % 7 || 7));
  end.setHours(9, 0, 0, 0);
  return end;
}

const selected = () => $$("#queue .select :checked").map((box) => box.closest("li"));

function showSelected() {
  if (!$("#many")) return;
  const [number, all] = [selected().length, $$("#queue .select").length];
  $("#many").hidden = !number;
  $("#many button").textContent = `Mark ${count(number, "conversation")} done`;
  Object.assign($("#select-all"), { checked: number === all, indeterminate: number > 0 && number < all });
}

document.addEventListener("updated", showSelected);
document.addEventListener("change", ({ target }) => {
  if (target.id === "select-all") for (const box of $$("#queue .select input")) box.checked = target.checked;
  showSelected();
});

export const decisions = {
  done: (target, button) => setAside("corrections/done", target, button, seenOf(button)),
  answer(target, button) {
    // A message that the person points to has been seen, however new it is.
    if (button.closest("li").dataset.id === $("#conversation").dataset.last) markSeen(button);
    return setAside("corrections/done", { ...target, answer: target.id }, button, seenOf(button));
  },
  async doneMany() {
    const rows = selected();
    await act("corrections/done-many", { conversations: rows.map((row) => ({ ...targetOf(row), seen: seenOf(row) })) });
    for (const box of rows.flatMap((row) => $$(".select input", row))) box.checked = false;
    showSelected();
    const kept = rows.filter((row) => row.isConnected && hasUnseen(row));
    if (kept.length) $("#toast span").append(`, but for ${kept.length} with a new message`);
  },
  reopen: (target) => act("corrections/reopen", target),
  split: (target) => act("corrections/split", target),
  async move(target) {
    const into = await chooseConversation(target, "Move the message to…", { alone: true });
    if (into !== undefined) await act("corrections/move", { ...target, into });
  },
  async merge(target, button) {
    const into = await chooseConversation(target, "Merge the conversation with…", { alone: false });
    if (into === undefined) return;
    await saveDraft();
    await act("corrections/merge", { ...target, into });
    markSeen(button);
  },
  async undo(_, { dataset }) {
    const outcome = await post("/api/corrections/undo", { action: Number(dataset.number), who: me() });
    await show(`Undid “${words(outcome)}”`, { offer: "redo", number: outcome.action });
  },
  redo: (_, { dataset }) => act("corrections/redo", { action: Number(dataset.number) }),
  claim: async (target) => (await hasName()) && act("team/claim", target),
  release: (target) => act("team/assign", { ...target, to: null }),
  async assign(target) {
    const field = $("#assigning input");
    field.value = "";
    const answer = await ask($("#assigning"));
    if (answer) await act("team/assign", { ...target, to: answer === "nobody" ? null : field.value });
  },
  async snooze(target, button) {
    const seen = seenOf(button);
    const choice = await ask($("#snoozing"));
    if (choice) await setAside("team/snooze", { ...target, until: snoozeEnd(choice) }, button, seen);
  },
  wake: (target) => act("team/wake", target),
  async note(target) {
    const box = $("#note");
    if (!box.value.trim()) return box.focus();
    if (!(await hasName())) return;
    const text = box.value;
    await act("team/note", { ...target, text: text.toWellFormed() });
    if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
  },
};
