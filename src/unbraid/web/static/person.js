// Who is at this browser, and in which time zone. Cookies tell the server, for its pages.
import { refresh } from "./live.js";
import { $, ask, post } from "./requests.js";

const SECONDS_KEPT = 400 * 86400; // The most that browsers allow.

function cookie(name) {
  const pair = document.cookie.split("; ").find((each) => each.startsWith(`unbraid-${name}=`));
  return pair && decodeURIComponent(pair.slice(pair.indexOf("=") + 1));
}

function keep(name, value) {
  document.cookie = `unbraid-${name}=${encodeURIComponent(value)}; path=/; max-age=${SECONDS_KEPT}; samesite=lax`;
}

export const me = () => cookie("name") ?? "";
const isGuest = () => /^(Guest \d+)?$/.test(me());

// Resolves to whether a name was given.
export async function askName() {
  const field = $("#naming input");
  field.value = isGuest() ? "" : me();
  if (!(await ask($("#naming")))) return false;
  const name = field.value.trim().replace(/\s+/g, " ").toWellFormed();
  // What a guest did is theirs. Any other name may be the last person's at a shared computer.
  if (isGuest() && me()) await post("/api/team/rename", { who: me(), to: name });
  keep("name", name);
  await refresh();
  return true;
}

export const hasName = async () => !isGuest() || askName();

// Until they give one, a name of their own keeps their undo and their drafts apart from others'.
keep("name", me() || `Guest ${100_000 + Math.floor(Math.random() * 900_000)}`);
const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
const isNew = cookie("zone") !== timeZone;
keep("zone", timeZone);
if (isNew) refresh();
