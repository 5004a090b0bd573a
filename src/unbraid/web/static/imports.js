// Opens the files that are dropped on the page or chosen in the file picker.
import { refresh } from "./live.js";
import { $, ask, link, post, toast } from "./requests.js";

async function upload(file, order) {
  toast(`Reading ${file.name}…`, { seconds: 3600 });
  try {
    return (await post(link("/api/imports", { name: file.name, date_order: order }), file)).messages;
  } catch (error) {
    const answer = !order && error.message.includes("--date-order") && (await ask($("#date-order")));
    if (!answer) throw error;
    return upload(file, answer);
  }
}

async function open(files) {
  let total = 0;
  const failures = [];
  for (const file of files.sort((a, b) => a.name.localeCompare(b.name))) {
    try {
      total += await upload(file);
    } catch (error) {
      failures.push(error.message);
    }
  }
  const read = `Read ${total.toLocaleString("en")} message${total === 1 ? "" : "s"}.`;
  if (failures.length) toast([...(total ? [read] : []), ...failures].join(" "), { failed: true });
  else toast(read);
  await refresh();
}

$("#files").addEventListener("change", ({ target }) => {
  open([...target.files]);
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
  const { items, files } = event.dataTransfer;
  if ([...items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
    toast("That is a folder. Drop it as a zip, or drop the files inside it.", { failed: true });
  } else {
    open([...files]);
  }
});
