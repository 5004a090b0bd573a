// The reply that a person is writing. The server keeps it, with its conversation.
import { targetOf } from "./cursor.js";
import { address, refresh } from "./live.js";
import { me } from "./person.js";
import { $, post, toast } from "./requests.js";

const SAVE_MS = 400;
const RETRY_MS = 2000;
const KEEPALIVE_CHARS = 15_000; // A request that outlives its page may hold 64 KB.

let box = null;
let origin, redactions;
let unsaved = false;
let savedAt = 0;
let saving = null;
let timer;
let llmText = null;

// Whether the box holds anything that the person wrote, which nothing may replace unasked.
export const isPersonsOwn = () =>
  Boolean(box.value.trim()) && box.value !== llmText && (unsaved || savedAt > 0 || Boolean(saving) || "kept" in box.dataset);

function adopt() {
  // Setting the value, even to itself, stops the browser from changing it when the page is updated.
  const { selectionStart } = box;
  box.value = box.defaultValue;
  if (document.activeElement === box) box.setSelectionRange(selectionStart, selectionStart);
  [origin, redactions, unsaved] = [box.dataset.origin, Number(box.dataset.redactions), false];
}

// Resolves when all that was typed is on the server, or could not be put there.
export async function saveDraft() {
  clearTimeout(timer);
  while (saving) await saving;
  if (!unsaved || !box.isConnected) return;
  unsaved = false;
  const body = { ...targetOf(box), who: me(), text: box.value.toWellFormed(), origin, redactions };
  saving = post("/api/team/draft", body, { keepalive: body.text.length < KEEPALIVE_CHARS }).then(
    () => showState(""),
    () => {
      unsaved = true;
      showState("Not saved yet. Keep this page open.");
      timer = setTimeout(saveDraft, RETRY_MS);
    },
  );
  await saving;
  [saving, savedAt] = [null, performance.now()];
}

const showState = (text) => $("#draft-state")?.replaceChildren(text);

export async function setDraft(text, from = "") {
  // Unlike setting the value, this lets Ctrl-Z bring back what was typed. It needs the focus.
  if (document.activeElement === box && text) {
    box.select();
    document.execCommand("insertText", false, text);
  }
  box.value = text;
  [origin, llmText, unsaved] = [from, from ? box.value : null, true];
  await saveDraft();
  await refresh();
}

function follow(askedAt) {
  if ($("#conversation")?.dataset.number) address.searchParams.set("key", $("#conversation").dataset.number);
  if ($("#draft") !== box) {
    box = $("#draft");
    return box && adopt();
  }
  if (!box) return;
  // An erased person's words go even from under the person's hands.
  const isRedacted = Number(box.dataset.redactions) > redactions;
  const isCurrent = !unsaved && !saving && askedAt > savedAt;
  const isAboutToType = document.activeElement === box && !box.value;
  if (isRedacted || (isCurrent && !isAboutToType && box.value !== box.defaultValue)) adopt();
}

follow();
document.addEventListener("updated", ({ detail }) => follow(detail.askedAt));
document.addEventListener("input", ({ target }) => {
  if (target !== box) return;
  unsaved = true;
  if (!box.value) origin = "";
  clearTimeout(timer);
  timer = setTimeout(saveDraft, SAVE_MS);
});
document.addEventListener("focusout", ({ target }) => target === box && saveDraft());
addEventListener("pagehide", () => {
  saving = null; // There is no time left to wait for it.
  saveDraft();
});
addEventListener("beforeunload", (event) => {
  const cannotSave = unsaved && ($("#draft-state")?.textContent || box.value.length >= KEEPALIVE_CHARS);
  if (cannotSave || $("#note")?.value.trim()) event.preventDefault();
});

export async function copy() {
  if (!box.value.trim()) return toast("The draft is empty, so nothing was copied.");
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(box.value);
  } else {
    // Over plain HTTP from another machine, the browser offers only this.
    box.select();
    document.execCommand("copy");
  }
  toast("Copied. Paste it into the channel.");
}
