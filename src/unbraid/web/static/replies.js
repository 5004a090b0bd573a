// Posting a reply. Once the server has its text, the page lists it until it has been sent.
import { setDraft } from "./draft.js";
import { refresh } from "./live.js";
import { me } from "./person.js";
import { $, link, post, toast } from "./requests.js";

// The server posts each key once, however often a request is repeated.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
let key = newKey();

async function send(reply) {
  toast("Sending…");
  const { state } = await post("/api/replies", { ...reply, who: me() });
  const outcomes = { sent: "Sent.", sending: "Still sending.", failed: "Not sent.", unsure: "It may not have been sent." };
  toast(outcomes[state], { failed: state === "failed" || state === "unsure" });
}

function unsent(button) {
  const card = button.closest("[data-reply]");
  const [key, id] = [card.dataset.reply, card.dataset.to].map(decodeURIComponent);
  return { key, id, text: $(".said", card).textContent };
}

export const replies = {
  async send({ channel }, button) {
    const box = $("#draft");
    const text = box.value;
    if (!text.trim()) return box.focus();
    await send({ channel, id: decodeURIComponent(button.dataset.to), text: text.toWellFormed(), key });
    key = newKey();
    await setDraft(box.value.startsWith(text) ? box.value.slice(text.length) : box.value);
  },
  async resend({ channel }, button) {
    await send({ channel, ...unsent(button) });
    await refresh();
  },
  async discard(_, button) {
    await post(link("/api/replies", { key: unsent(button).key }), undefined, { method: "DELETE" });
    await refresh();
  },
  async edit(target, button) {
    await setDraft([$("#draft").value, unsent(button).text].filter(Boolean).join("\n\n"));
    await replies.discard(target, button);
    $("#draft").focus();
  },
};
