// Asking the LLM for a draft. It runs beside the person, and never replaces what they wrote.
import { isPersonsOwn, setDraft } from "./draft.js";
import { $, $$, post, timing } from "./requests.js";

let request = null;
let offered = null;
let hasAsked = false;

const sources = () => $$(".messages .said, .similar .said").map((said) => said.textContent);

function show({ status = "", text = "", busy = false, failed = false }) {
  const panel = $("#llm");
  if (!panel) return;
  panel.hidden = !status && !busy;
  panel.className = failed ? "notice unanswered" : "notice chatter";
  $("[role=status]", panel).textContent = status;
  Object.assign($(".said", panel), { textContent: text, hidden: !text });
  $("[data-action=cancelDraft]", panel).textContent = busy ? "Cancel" : "Dismiss";
  $("[data-action=useDraft]", panel).hidden = !text;
}

async function write(target) {
  const own = (request = new AbortController());
  const again = hasAsked || Boolean($("#draft").dataset.origin);
  const drewOn = sources();
  offered = null;
  show({ busy: true });
  const stop = timing($("#llm [role=status]"), "The LLM is writing…");
  try {
    const { text, cut_off } = await post("/api/drafts", { ...target, again }, { signal: own.signal });
    hasAsked = true;
    if (!text.trim()) throw new Error("It wrote nothing.");
    offered = { text, origin: cut_off ? "llm-cut-off" : "llm", drewOn };
    if (isOutdated()) throw new Error("A message was erased or edited meanwhile. Ask again.");
    if (!isPersonsOwn() && document.activeElement !== $("#draft")) return await llm.useDraft();
    show({ status: `Written by an LLM${cut_off ? ", and cut off before its end" : ""}. Check it.`, text });
  } catch (error) {
    offered = null;
    if (!own.signal.aborted) show({ status: `The LLM gave no draft. ${error.message}`, failed: true });
  } finally {
    stop();
    if (request === own) request = null;
  }
}

// The text may repeat words that have been erased since.
const isOutdated = () => offered && !offered.drewOn.every((text) => sources().includes(text));
document.addEventListener("updated", () => !request && isOutdated() && llm.cancelDraft());

export const llm = {
  draft(target) {
    if (!request) write(target); // Not awaited, so that every other button goes on working.
  },
  cancelDraft() {
    request?.abort();
    request = offered = null;
    show({});
  },
  useDraft(_, button) {
    const { text, origin } = offered;
    offered = null;
    show({});
    if (button) $("#draft").focus();
    return setDraft(text, origin);
  },
};
