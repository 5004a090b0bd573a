// Talking to the server, and telling the person how it went.
export const $ = (selector, within = document) => within?.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

export function link(path, query) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export async function post(address, body) {
  const sent = { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) };
  const response = await fetch(address, sent).catch(() => {
    throw new Error("The server does not answer.");
  });
  const answer = await response.json().catch(() => ({ detail: `Error ${response.status}.` }));
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

let toastTimer;

export function toast(text, { undo = false, failed = false, seconds = failed ? 15 : 6 } = {}) {
  const box = $("#toast");
  box.hidden = false;
  box.classList.toggle("failed", failed);
  $("span", box).textContent = text;
  $("button", box).hidden = !undo;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), seconds * 1000);
}

// Resolves to the value of the button that closed the dialog, or to "".
export function ask(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}
