// Forms that the server acts on: those that lead to another page, and those that start long work.

import * as draft from "./draft.js";
import { askJson, byId, faultNode } from "./requests.js";

const running = new Set();
const shown = new Map();

export async function send(form) {
  const { confirm: question, into, saves } = form.dataset;
  if (question && !confirm(question)) return;
  if (saves !== undefined && draft.isUnsaved()) await draft.save();
  if (!(await draft.mayLeave())) return;
  const data = new FormData(form);
  data.set("revision", draft.revision());
  if (into) await follow(byId(into), form, data);
  else draft.leaveFor((await askJson(form.action, data)).open);
}

/** Show progress and then the result. The work is cancelled when anything takes its bar away. */
async function follow(target, form, data) {
  const [working, cancelled] = byId("working").content.cloneNode(true).children;
  const bar = working.querySelector("progress");
  working.querySelector("button").onclick = () => {
    target.replaceChildren(cancelled);
    cancelled.querySelector("button").focus();
  };
  cancelled.querySelector("button").onclick = () => form.requestSubmit();
  target.replaceChildren(working);
  let job;
  try {
    ({ job } = await askJson(form.action, data));
    running.add(job);
    while (bar.isConnected) {
      const { html, done, total, current } = await askJson(job);
      if (total) Object.assign(bar, { max: total, value: done });
      if (html === undefined || !bar.isConnected) continue;
      show(target, html);
      if (current) shown.set(target, { current, cancelled, first: target.firstElementChild });
      return;
    }
    cancel(job);
  } catch (error) {
    if (bar.isConnected) target.replaceChildren(faultNode(error.message));
    if (error.status === 409) await draft.showConflict();
  } finally {
    running.delete(job);
  }
}

function show(target, html) {
  target.innerHTML = html;
  for (const part of target.querySelectorAll("[data-moves-to]")) byId(part.dataset.movesTo).replaceChildren(part);
  target.querySelector("[data-opens]")?.click();
}

/** Take away each result whose case, data or settings have changed since it was worked out. */
export async function dropOutdated() {
  for (const [target, { current, cancelled, first }] of shown) {
    const refusal = first.isConnected && (await askJson(current).then(() => null, (error) => error));
    if (!refusal?.status || !first.isConnected) continue;
    cancelled.firstElementChild.textContent = refusal.message;
    target.replaceChildren(cancelled);
    document.querySelector("[data-moves-to]")?.remove();
  }
}

const cancel = (job) => fetch(job, { method: "DELETE", keepalive: true }).catch(() => {});
export const cancelAll = () => running.forEach(cancel);
