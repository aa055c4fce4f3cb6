// Tells the voter, on any page, of answers that have not been saved. A refusal stays, through reloads, until dismissed.

import { session } from "./storage.js";

const CAUSES = { not_open: "closed", finished: "finished", no_voter: "unknown", invalid_token: "unknown" };

const element = (id) => document.getElementById(id);
const place = `citysafe-refused:${element("survey").dataset.study}`;
let causes = session.get(place) ?? {}; // by the entry's key

export function refused(key, { path }, code) {
  if (code === "no_vote") return; // an undo of a vote that was itself refused
  causes[key] = path === "votes/undo/" ? "undo" : (CAUSES[code] ?? "other");
  session.set(place, causes);
  showRefusals();
}

export function dismiss() {
  causes = {};
  session.remove(place);
  showRefusals();
}

export const held = (count) => showCount("held", count);
export const waiting = (count) => showCount("waiting", count);

function showRefusals() {
  const all = Object.values(causes);
  for (const part of element("refused").querySelectorAll("[data-cause]")) part.hidden = !all.includes(part.dataset.cause);
  showCount("refused", all.length);
}

function showCount(id, count) {
  const figure = element(id).querySelector("strong");
  if (figure.textContent !== String(count)) figure.textContent = count; // a screen reader would say it again
  element(id).hidden = !count;
}

element("dismiss").addEventListener("click", dismiss);
showRefusals();
