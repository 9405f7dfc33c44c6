// Connects the pages' events to the modules that handle them. `data-do` names a control's action.

import * as curves from "./curves.js";
import * as draft from "./draft.js";
import * as fields from "./fields.js";
import * as picker from "./picker.js";
import { askText, byId, faultNode, notify } from "./requests.js";
import * as work from "./work.js";

const actions = {
  ...curves.actions,
  ...draft.actions,
  ...fields.actions,
  ...picker.actions,
  dismiss: () => notify(""),
};

/** Handle an event, and show any refusal where the user is looking. */
function on(type, handle) {
  document.addEventListener(type, async (event) => {
    try {
      await handle(event, event.target);
    } catch (error) {
      if (error.status === 409) return draft.showConflict();
      if (byId("picker")?.open) Object.assign(byId("pick-fault"), { textContent: error.message, hidden: false });
      else notify(error.message);
    }
  });
}

on("click", async (event, target) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  const [control, link] = [target.closest("[data-do]"), target.closest("a[href]:not(.skip, [download])")];
  if (control) {
    event.preventDefault();
    await actions[control.dataset.do](control);
  } else if (link && draft.isUnsaved() && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    if (await draft.mayLeave()) draft.leaveFor(link.href);
  }
});

on("input", (_, target) => {
  if (target.matches("[data-ways]")) fields.chooseWay(target);
  if (target.matches("[data-gives]")) fields.chooseSet(target);
  if (target.matches("[name=curve]")) curves.choose(target);
  if (target.matches(".curve [type=range]")) curves.moveNear(target.closest(".curve"), target.valueAsNumber);
  document.querySelector("[data-outdated-by-typing]")?.replaceChildren();
  if (target.closest("#form")) draft.onTyping();
});

on("change", async (_, target) => {
  if (target.closest("#picker")) await picker.onChange(target);
  else if (target.matches("[data-names-upload]")) await picker.nameUpload(target);
  else target.closest("[data-on-change]")?.requestSubmit();
});

on("submit", async (event, form) => {
  if (form.closest("#picker")) picker.onSubmit(event);
  if (form.matches("#form, [data-send]")) event.preventDefault();
  if (form.matches("[data-send]")) await work.send(form);
});

on("keydown", async (event, target) => {
  if (target.matches(".curve [type=range]")) curves.onKey(event, target.closest(".curve"));
  if (event.key === "Escape") document.querySelector(".menu[open]")?.removeAttribute("open");
  if (event.key === "s" && (event.ctrlKey || event.metaKey) && byId("saved")) {
    event.preventDefault();
    await draft.save();
  }
});

on("pointerdown", curves.onPointer);
on("pointermove", curves.onPointer);
window.onbeforeunload = (event) => void (draft.isUnsaved() && event.preventDefault());
window.onpagehide = work.cancelAll;
// A page that the Back button restores has lost its work, and may show an older file.
window.onpageshow = (event) => event.persisted && location.reload();

// A case's state is worked out when its row comes into view, and one at a time.
let states = Promise.resolve();
const rows = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    rows.unobserve(target);
    states = states
      .then(async () => (target.innerHTML = await askText(target.dataset.state)))
      .catch((error) => target.replaceChildren(faultNode(error.message)));
  }
});
const showStates = () => document.querySelectorAll("[data-state]").forEach((cell) => rows.observe(cell));
showStates();

if (byId("form")) draft.start();
// The case, its data or the settings may have been changed in another program.
window.onfocus = () => {
  if (byId("form")) draft.follow();
  work.dropOutdated();
  showStates();
};
document.querySelectorAll("[data-at-once]").forEach((form) => form.requestSubmit());
document.querySelector(".pills [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
