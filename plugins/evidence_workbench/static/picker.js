// The dialog in which an input's file, column and rows are picked.

import { announceChange } from "./fields.js";
import { askJson, askText, byId } from "./requests.js";

let button;
let asked = 0;

const written = () => byId("picker").firstElementChild.dataset.written;

async function show(pointer, changes = {}) {
  const [turn, dialog] = [++asked, byId("picker")];
  const place = JSON.parse(button.closest("[data-place]").dataset.place);
  dialog.ariaBusy = "true";
  try {
    const html = await askText(byId("case").dataset.pick, { place, pointer, ...changes });
    if (turn !== asked) return;
    const focused = document.activeElement.id;
    dialog.innerHTML = html;
    if (dialog.open) (byId(focused) ?? byId("pick-file")).focus();
  } finally {
    if (turn === asked) dialog.ariaBusy = "false";
  }
}

function choices() {
  const { file, sheet, column } = byId("picker").firstElementChild.elements;
  const where = [...byId("picker").querySelectorAll("[data-where]")].map((group) => {
    const inputs = [...group.querySelectorAll(":checked, [list]")];
    return [group.dataset.where, [...new Set(inputs.map((input) => input.value).filter(Boolean))]];
  });
  return { file: file.value, sheet: sheet?.value, column: column?.value, where: Object.fromEntries(where) };
}

function store(files) {
  const data = new FormData();
  for (const file of files) data.append("files", file, file.webkitRelativePath || file.name);
  return askJson(byId("case").dataset.upload, data);
}

/** For a field that holds only a file's name, and so needs no dialog. */
export async function nameUpload(control) {
  const box = control.closest(".field").querySelector("[data-box]");
  box.value = (await store(control.files)).file;
  announceChange(box);
}

async function upload(files) {
  byId("picker").ariaBusy = "true";
  try {
    await show("", await store(files));
  } finally {
    byId("picker").ariaBusy = "false";
  }
}

export async function onChange(control) {
  if ("upload" in control.dataset) await upload(control.files);
  else if (control.id !== "pick-paste") await show(written(), choices());
}

export function onSubmit(event) {
  const choice = event.submitter.value;
  // What is used must be what the preview shows.
  if (choice === "use" && byId("picker").ariaBusy === "true") return event.preventDefault();
  if (!choice) return;
  const label = choice === "use" ? event.target.querySelector("template").content : "Choose a file…";
  button.querySelector("[data-pointer]").replaceChildren(label);
  button.previousElementSibling.value = choice === "use" ? written() : "";
  announceChange(button);
}

export const actions = {
  async pick(pressed) {
    button = pressed;
    await show(button.previousElementSibling.value);
    byId("picker").showModal();
  },
  async savePasted() {
    const name = JSON.parse(button.closest("[data-place]").dataset.place).at(-1);
    const text = byId("pick-paste").value;
    await upload([new File([text], `${name}.tsv`)]);
    // The box is still there if the table was refused.
    if (byId("pick-paste")) byId("pick-paste").value = text;
  },
};
