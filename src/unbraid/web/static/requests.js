// Talking to the server, and telling the person how it went.
export const $ = (selector, within = document) => within?.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

export function link(path, query) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

// A refusal is thrown as an error that has the answer's fields.
export async function post(address, body, options = {}) {
  const sent = { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body), ...options };
  const response = await fetch(address, sent).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server does not answer.");
  });
  const answer = await response.json().catch(() => ({ detail: `The server failed (${response.status}).` }));
  if (!response.ok) throw Object.assign(new Error(answer.detail), answer);
  return answer;
}

export function element(name, properties = {}, ...children) {
  const { dataset, ...rest } = properties;
  const made = Object.assign(document.createElement(name), rest);
  Object.assign(made.dataset, dataset);
  made.append(...children);
  return made;
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// Shows how long something has taken, until the function that it returns is called.
export function timing(place, text) {
  const started = Date.now();
  const seconds = element("span", { ariaHidden: "true" });
  place.replaceChildren(text, seconds);
  const timer = setInterval(() => (seconds.textContent = ` ${Math.round((Date.now() - started) / 1000)} s`), 1000);
  return () => clearInterval(timer);
}

const TOAST_MS = 10_000;
let toastTimer;

// `offer` is "undo" or "redo", for the action with that `number`. A failure stays until dismissed.
export function toast(text, { offer, number, failed = false } = {}) {
  const box = $("#toast");
  const button = $("button", box);
  box.hidden = false;
  box.classList.toggle("failed", failed);
  $("span", box).textContent = text;
  button.hidden = !offer;
  button.textContent = offer === "redo" ? "Redo" : "Undo";
  Object.assign(button.dataset, { action: offer, number, key: offer === "redo" ? "U" : "u" });
  const hide = () => {
    if (box.matches(":hover, :focus-within")) toastTimer = setTimeout(hide, TOAST_MS);
    else box.hidden = true;
  };
  clearTimeout(toastTimer);
  if (!failed) toastTimer = setTimeout(hide, TOAST_MS);
}

// Resolves to the value of the button that closed the dialog, or to "".
export function ask(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}

// Enter in a field presses a form's first submit button, so one that it must not press has this.
document.addEventListener("click", ({ target }) => {
  const button = target.closest("dialog [data-answer]");
  button?.closest("dialog").close(button.dataset.answer);
});
