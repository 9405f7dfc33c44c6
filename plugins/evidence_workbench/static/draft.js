// The page's draft of a case: its live result, saving it, and a file that changed meanwhile.

import * as fields from "./fields.js";
import { ask, askJson, askText, byId, faultNode, notify, Refusal } from "./requests.js";

// Pictures take far longer than the LR, so they wait for a pause in the typing.
const PAUSE_MS = 500;
let typed = 0;
let running = false;
let pause;
let saving = Promise.resolve();

const file = () => byId("case").dataset;
const textChanged = () => byId("text") && byId("text").value !== file().text;

export const revision = () => byId("case")?.dataset.revision;

export function isUnsaved() {
  const form = byId("form");
  if (!form || "trial" in form.dataset) return false;
  return Boolean(textChanged() || fields.changedIn(form).length);
}

function draft() {
  const changes = fields.changedIn(byId("form")).map((field) => ({
    place: JSON.parse(field.dataset.place),
    parts: fields.partsOf(field),
  }));
  return { revision: revision(), changes, text: byId("text")?.value };
}

function showUnsaved() {
  if (!byId("saved")) return;
  byId("saved").textContent = isUnsaved() ? "Not saved yet" : "Saved";
  byId("saved").classList.toggle("unsaved", isUnsaved());
}

export function start() {
  fields.fieldsIn(byId("form")).forEach((field) => fields.markSaved(field));
  follow();
}

export function onTyping() {
  showUnsaved();
  follow();
}

/** One request is under way at a time, and a result counts as current only if nothing followed it. */
export async function follow() {
  typed += 1;
  clearTimeout(pause);
  for (const id of ["live", "pictures"]) byId(id)?.setAttribute("aria-busy", "true");
  if (running) return;
  running = true;
  for (let asked; asked !== typed; ) {
    asked = typed;
    await showResult(() => asked === typed);
  }
  running = false;
  byId("live").ariaBusy = "false";
  if (byId("pictures")) pause = setTimeout(showPictures, typed > 1 ? PAUSE_MS : 0);
}

/** Ask about the draft. This page's own save changes the file too, and is no conflict. */
async function askAboutDraft(url) {
  const waited = saving;
  await waited;
  try {
    return await askText(url, draft());
  } catch (error) {
    if (error.status === 409 && saving !== waited) return askAboutDraft(url);
    throw error;
  }
}

async function showResult(isCurrent) {
  const live = byId("live");
  try {
    const html = await askAboutDraft(byId("form").dataset.live);
    if (!isCurrent()) return;
    live.innerHTML = html;
    const faults = [...live.querySelectorAll("[data-fault-of]")];
    fields.showFaults(faults.map(({ dataset }) => [dataset.faultOf, dataset.cause]));
    for (const link of live.querySelectorAll("[data-field]")) link.disabled = !byId(link.dataset.field);
  } catch (error) {
    live.replaceChildren(faultNode(error.message));
    fields.showFaults([[error.field, error.message]]);
    if (error.status === 409) await showConflict().catch(() => {});
  }
}

async function showPictures() {
  const [asked, from, pictures] = [typed, revision(), byId("pictures")];
  const hasResult = byId("live").querySelector(".statement");
  const fresh = document.createElement("div");
  try {
    if (hasResult) fresh.innerHTML = await askAboutDraft(byId("form").dataset.pictures);
  } catch (error) {
    fresh.append(faultNode(error.message));
  }
  if (asked !== typed) return;
  const [old, uncertainties] = [byId("uncertainties"), fresh.querySelector("#uncertainties")];
  uncertainties?.remove();
  if (uncertainties && from === revision() && !old.querySelector(":focus")) {
    fields.renew(old, uncertainties);
  }
  fresh.querySelector("details")?.toggleAttribute("open", Boolean(pictures.querySelector("[open]")));
  pictures.replaceChildren(fresh);
  pictures.ariaBusy = "false";
}

/** One save follows another, since each needs the revision that the last one gave. */
export function save() {
  const saved = saving.then(saveNow).catch((error) => {
    throw Object.assign(error, { message: `Nothing was saved. ${error.message}` });
  });
  saving = saved.catch(() => {});
  return saved;
}

async function saveNow() {
  const sent = draft();
  const changed = fields.changedIn(byId("form"));
  Object.assign(file(), await askJson(file().save, sent));
  changed.forEach((field, index) => fields.markSaved(field, sent.changes[index].parts));
  notify("");
  showUnsaved();
}

export async function showConflict() {
  const html = await askText(file().changes, { revision: revision(), text: file().text });
  Object.assign(byId("conflict"), { innerHTML: html, hidden: false });
}

/** Whether to go on to another page. */
export async function mayLeave() {
  if (!isUnsaved()) return true;
  const dialog = Object.assign(byId("leaving"), { returnValue: "" });
  dialog.showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  if (dialog.returnValue === "save") await save();
  return Boolean(dialog.returnValue);
}

export function leaveFor(url) {
  window.onbeforeunload = null;
  if (url) location.assign(url);
  else location.reload();
}

export const actions = {
  save,
  reload: () => leaveFor(),
  showField(button) {
    fields.focusOn(byId(button.dataset.field));
    // A stand-in such as "example" is to be typed over.
    if (button.closest(".gaps")) document.activeElement.select?.();
  },
  async merge(button) {
    if (!isUnsaved()) return leaveFor();
    const page = new DOMParser().parseFromString(await (await ask(location)).text(), "text/html");
    const [fresh, form] = ["case", "form"].map((id) => page.getElementById(id));
    // The user must have seen every change that is taken in.
    if (fresh.dataset.revision !== button.closest("[data-revision]").dataset.revision) {
      return showConflict();
    }
    if (byId("text")) notify("Your text is kept. Saving it will undo the changes that were shown.");
    else if (button.closest("[data-fits]")) fields.renew(byId("form"), form);
    else throw new Refusal("The case's evaluations are no longer the same. Copy what you need, and discard the rest.");
    byId("case").replaceWith(fresh);
    byId("conflict").hidden = true;
    onTyping();
  },
};
