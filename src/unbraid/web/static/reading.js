// The dialog that asks how a file is to be read, when the file itself does not say.
import { $, ask, element } from "./requests.js";

const ORDERS = { dmy: "Day first", mdy: "Month first", ymd: "Year first" };
const FIELDS = { text: "The message", author: "Who wrote it", time: "When", channel: "The channel" };

const longDate = (iso) => new Date(iso).toLocaleDateString("en-GB", { dateStyle: "long", timeZone: "UTC" });

function menu(name, label, options, required) {
  const first = new Option(required ? "Choose…" : "Find it by its name", "");
  return element("label", {}, label, element("select", { name, required }, first, ...options));
}

const questions = {
  date_order: ({ file, sample, readings }) => [
    `How does ${file} write its dates?`,
    element("p", {}, `It has the date ${sample}, and nothing in it settles what that means.`),
    ...Object.entries(readings).map(([order, date]) =>
      element("button", { type: "button", dataset: { answer: order } }, `${ORDERS[order]}: ${longDate(date)}`),
    ),
  ],
  columns: ({ file, cause, field, found }) => [
    `Which column of ${file} is which?`,
    element("p", {}, cause),
    ...Object.entries({ ...FIELDS, [field]: FIELDS[field] ?? field }).map(([name, label]) => {
      const options = Object.entries(found).map(([column, cell]) => new Option(`${column}: ${cell.slice(0, 50)}`, column));
      return menu(name, label, options, name === field);
    }),
  ],
  format: ({ file, cause, sample, formats }) => [
    `What kind of file is ${file}?`,
    element("p", {}, `${cause} It starts like this:`),
    element("pre", {}, sample.join("\n")),
    menu("format", "Read it as", formats.map((name) => new Option(name)), true),
  ],
};

// Resolves to the options to send the file again with, or to null.
export async function askHowToRead(choice) {
  const dialog = $("#reading");
  const [title, ...fields] = questions[choice.option](choice);
  $("h2", dialog).textContent = title;
  $(".fields", dialog).replaceChildren(...fields);
  $("[value=yes]", dialog).hidden = choice.option === "date_order";
  const answer = await ask(dialog);
  const chosen = [...new FormData($("form", dialog))].filter(([, value]) => value);
  $(".fields", dialog).replaceChildren();
  if (!answer) return null;
  if (choice.option === "date_order") return { date_order: answer };
  if (choice.option === "format") return Object.fromEntries(chosen);
  return { columns: chosen.map((pair) => pair.join("=")).join(",") };
}
