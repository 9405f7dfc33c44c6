// A form's fields: what they hold, and how that differs from the saved file.

import { byId } from "./requests.js";

const saved = new WeakMap();

export const fieldsIn = (root) => [...root.querySelectorAll("[data-place]")];

/** A field that another choice has put out of use counts as blank, but keeps its text. */
export function partsOf(field) {
  if (field.closest("[data-input][hidden]")) return [];
  const parts = [...field.querySelectorAll(".way:not([hidden])")].map((way) => ({
    way: way.dataset.way,
    texts: [...way.querySelectorAll("[data-box]")].map((box) => box.value),
  }));
  return parts.filter(({ texts }) => !texts.length || texts.some((text) => text.trim()));
}

export const markSaved = (field, parts = partsOf(field)) => saved.set(field, JSON.stringify(parts));
export const changedIn = (root) =>
  fieldsIn(root).filter((field) => saved.get(field) !== JSON.stringify(partsOf(field)));

/** Put a fresh copy in the place of `old`, and carry the changed fields over into it. */
export function renew(old, fresh) {
  fieldsIn(fresh).forEach((field) => markSaved(field));
  const changed = changedIn(old);
  const chosen = [...old.querySelectorAll("[data-gives]:checked")].filter((radio) =>
    changed.some((field) => radio.closest(".either").contains(field)),
  );
  const outOfUse = changed.filter((field) => field.closest("[data-input][hidden]"));
  for (const field of changed.filter((each) => !outOfUse.includes(each))) {
    const twin = fieldsIn(fresh).find((each) => each.id === field.id);
    if (twin) {
      saved.set(field, saved.get(twin));
      twin.replaceWith(field);
    } else (fresh.querySelector("#uncertainties") ?? fresh).append(field);
  }
  old.replaceWith(fresh);
  for (const { name, dataset } of chosen) {
    const twin = [...document.getElementsByName(name)].find((r) => r.dataset.gives === dataset.gives);
    if (twin) chooseSet(Object.assign(twin, { checked: true }));
  }
}

export function chooseWay(select) {
  for (const way of select.closest(".part").querySelectorAll(".way")) {
    way.hidden = way.dataset.way !== select.value;
  }
}

export function chooseSet(radio) {
  const names = JSON.parse(radio.dataset.gives);
  for (const input of radio.closest(".either").querySelectorAll("[data-input]")) {
    input.hidden = !names.includes(input.dataset.input);
  }
}

export function focusOn(element) {
  unfold(element);
  element.querySelector(".way:not([hidden]) :is([data-box]:not([type=hidden]), button)")?.focus();
  element.scrollIntoView({ block: "nearest" });
}

function unfold(element) {
  const details = element.closest("#form details");
  if (details) details.open = true;
}

/** Show each fault beside its field. `faults` holds pairs of a field's id and the cause. */
export function showFaults(faults) {
  const causes = new Map(faults);
  for (const field of fieldsIn(byId("form"))) {
    const cause = causes.get(field.id) ?? "";
    const line = field.querySelector(".fault");
    if (line.textContent === cause) continue;
    Object.assign(line, { textContent: cause, hidden: !cause });
    for (const box of field.querySelectorAll("[data-box], .file")) box.ariaInvalid = cause ? "true" : null;
    if (cause) unfold(field);
  }
}

export const announceChange = (element) => element.dispatchEvent(new Event("input", { bubbles: true }));

export const actions = {
  focusField: (label) => focusOn(label.closest(".field")),
  addPart(button) {
    const parts = button.closest(".field").querySelector(".parts");
    parts.append(button.nextElementSibling.content.cloneNode(true));
    focusOn(parts.lastElementChild);
  },
  removePart(button) {
    const field = button.closest(".field");
    button.closest(".part").remove();
    focusOn(field);
    announceChange(field);
  },
};
