// Opens the files and folders that are dropped on the page or chosen in a picker.
import { refresh } from "./live.js";
import { me } from "./person.js";
import { askHowToRead } from "./reading.js";
import { $, $$, ask, count, element, link, post, timing, toast } from "./requests.js";

const WARNINGS_SHOWN = 20;
const isMedia = (file) => /^(image|video|audio)\//.test(file.type);

const asFile = (file) => ({ name: file.name, path: "/api/imports", query: { name: file.name }, body: file });

// `files` are pairs of a path and a file. An export's pictures can be most of its size.
function asFolder(name, files) {
  const kept = files.filter(([, file]) => !isMedia(file));
  const listing = JSON.stringify(kept.map(([path, file]) => [path, file.size]));
  return { name, path: "/api/imports/folder", body: new Blob([listing, "\n", ...kept.map(([, file]) => file)]) };
}

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...done) => entry.file(...done))]];
  const reader = entry.createReader();
  const files = [];
  for (let some; (some = await new Promise((...done) => reader.readEntries(...done))).length; ) {
    files.push(await Promise.all(some.map(filesIn)));
  }
  return files.flat(2);
}

async function send({ path, query, body }, signal) {
  for (let options = {}; ; ) {
    try {
      return await post(link(path, { ...query, ...options, who: me() }), body, { signal });
    } catch (error) {
      if (!error.choice) throw error;
      const answer = await askHowToRead(error.choice);
      if (!answer) throw new Error(`Nothing was imported. ${error.choice.cause}`);
      options = { ...options, ...answer };
    }
  }
}

function describe({ new: added, changed, known, warnings, number }) {
  const parts = [count(added, "new message"), changed && `${changed} changed`, known && `${known.toLocaleString("en")} known already`];
  const skipped = warnings.slice(0, WARNINGS_SHOWN);
  if (warnings.length > WARNINGS_SHOWN) skipped.push(`And ${count(warnings.length - WARNINGS_SHOWN, "more warning")}.`);
  return [
    element("p", {}, `${parts.filter(Boolean).join(", ")}.`),
    ...skipped.map((text) => element("p", { className: "notice waiting" }, text)),
    ...(number ? [element("button", { dataset: { action: "takeBack", number } }, "Take back…")] : []),
  ];
}

let underWay = Promise.resolve();

function open(uploads) {
  const panel = $("#imported");
  if (panel.hidden) $("ul", panel).replaceChildren();
  panel.hidden = false;
  for (const upload of uploads.sort((a, b) => a.name.localeCompare(b.name))) {
    const request = new AbortController();
    const [title, status] = [element("b", {}, upload.name), element("p", {}, "Waiting…")];
    const item = element("li", {}, title, status, element("button", { onclick: () => request.abort() }, "Cancel"));
    $("ul", panel).append(item);
    underWay = underWay.then(async () => {
      const stop = timing(status, "Reading…");
      const lines = await send(upload, request.signal).then(describe, (error) => {
        const text = request.signal.aborted ? "Cancelled. Any part that was stored is listed under “Add chat”." : error.message;
        return [element("p", { className: "notice unanswered" }, text)];
      });
      stop();
      item.replaceChildren(title, ...lines);
      panel.hidden = false;
      await refresh();
    });
  }
}

export const imports = {
  browse: () => $("#files").click(),
  browseFolder: () => $("#folder").click(),
  async takeBack(_, { dataset: { number } }) {
    if (!(await ask($("#taking-back")))) return;
    toast("Taking it back…");
    const { removed } = await post(`/api/imports/${number}`, undefined, { method: "DELETE" });
    for (const button of $$(`#imported [data-number="${number}"]`)) button.replaceWith(element("p", {}, "Taken back."));
    await refresh();
    toast(`Removed ${count(removed, "message")}.`);
  },
};

$("#files").addEventListener("change", ({ target }) => {
  open([...target.files].map(asFile));
  target.value = "";
});
$("#folder").addEventListener("change", ({ target }) => {
  const files = [...target.files].map((file) => [file.webkitRelativePath, file]);
  if (files.length) open([asFolder(files[0][0].split("/")[0], files)]);
  target.value = "";
});

const hasFiles = (event) => event.dataTransfer.types.includes("Files");

document.addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  $("#drop").hidden = false;
});
document.addEventListener("dragleave", (event) => {
  if (!event.relatedTarget) $("#drop").hidden = true;
});
document.addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  $("#drop").hidden = true;
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const uploads = items.map(async (item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? asFolder(entry.name, await filesIn(entry)) : asFile(item.getAsFile());
  });
  Promise.all(uploads).then(open, (error) => toast(`That could not be read: ${error.message}`, { failed: true }));
});
