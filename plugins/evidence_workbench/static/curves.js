// Moving along an input's curve. Every stop comes from the server, so nothing is computed here.

const stopsOf = (curve) => (curve.stops ??= JSON.parse(curve.dataset.stops));

function moveTo(curve, index) {
  const stop = stopsOf(curve)[index];
  for (const shown of curve.querySelectorAll("[data-shows]")) shown.textContent = stop[shown.dataset.shows];
  curve.querySelector(".words").className = `words ${stop.side}`;
  const set = (selector, values) =>
    Object.entries(values).forEach((pair) => curve.querySelector(selector).setAttribute(...pair));
  set("line.hand", { x1: stop.x, x2: stop.x });
  const inView = stop.y !== null && stop.y >= 0 && stop.y <= curve.querySelector(".clipped").getAttribute("height");
  set("circle.hand", { cx: stop.x, cy: stop.y ?? 0, visibility: inView ? "visible" : "hidden" });
  set("[type=range]", { "aria-valuetext": `${stop.value}: LR ${stop.ratio}` });
  curve.querySelector("[type=range]").value = stop.x;
  curve.dataset.stop = index;
  curve.querySelector("[data-if-moved]").hidden = curve.dataset.stop === curve.dataset.caseStop;
}

export function moveNear(curve, x) {
  const distances = stopsOf(curve).map((stop) => Math.abs(stop.x - x));
  moveTo(curve, distances.indexOf(Math.min(...distances)));
}

/** The arrow keys visit every stop, also the two that lie close around a cliff. */
export function onKey(event, curve) {
  const index = Number(curve.dataset.stop) + { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
  if (Number.isNaN(index)) return;
  event.preventDefault();
  if (index in stopsOf(curve)) moveTo(curve, index);
}

export function onPointer(event) {
  const chart = event.target.closest?.(".chart");
  if (!chart || !event.buttons) return;
  const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse());
  moveNear(chart.parentElement, x);
}

export function choose(radio) {
  for (const curve of document.querySelectorAll(".curve")) curve.hidden = curve.id !== radio.value;
}

export const actions = {
  moveTo: (button) => moveTo(button.closest(".curve"), Number(button.dataset.stop)),
};
