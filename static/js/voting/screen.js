// What the voting page shows. Its words are all in the page, in the visitor's language.

import { isCheck } from "./deck.js";

export const element = (id) => document.getElementById(id);
export const settings = JSON.parse(element("settings").textContent);
export const answers = [...document.querySelectorAll("[data-choice]")];

const BRIEFLY_MS = 4000;
const CONNECTION_PROBLEMS = ["offline", "unsafe", "limited"];

let focused = null;

export function showSection(id) {
  const arriving = element(id).hidden;
  for (const section of element("survey").querySelectorAll(":scope > section")) section.hidden = section.id !== id;
  if (arriving) element(id).querySelector("h1:not([hidden])").focus();
}

export function showPair(pair) {
  for (const side of ["left", "right"]) {
    const frame = document.querySelector(`[data-choice=${side}] .frame`);
    const old = frame.querySelector("img");
    pair.photos[side].alt = old.alt;
    old.replaceWith(pair.photos[side]);
    frame.querySelector(".credit").textContent = pair[side].credit;
  }
  showText(element("question"), pair.question);
  element("question").classList.toggle("instruction", isCheck(pair));
  showSection("ballot");
}

// Resolves once the voter has read the new question.
export function announceQuestion(text) {
  showText(element("next-question"), text);
  showSection("changing");
  return new Promise((resolve) => (element("continue").onclick = resolve));
}

export function showEnding({ outcome, code, completion_url: url }) {
  for (const part of element("finished").querySelectorAll("[data-outcome]")) {
    part.hidden = !part.dataset.outcome.split(" ").includes(outcome || "none");
  }
  element("code").textContent = code;
  element("leaving").hidden = !code;
  element("return").hidden = !url;
  element("return").href = url;
  showSection("finished");
}

export function showCount(votes, goal) {
  element("tally").hidden = false;
  element("count").textContent = votes;
  element("progress").hidden = element("of-goal").hidden = !goal;
  element("goal").textContent = goal;
  Object.assign(element("progress"), { max: goal || 1, value: votes });
}

// A button that is disabled loses the focus, so it is handed back.
export function allowAnswers(allowed) {
  const buttons = [...answers, element("report")];
  if (!allowed && buttons.includes(document.activeElement)) focused = document.activeElement;
  for (const button of buttons) button.disabled = !allowed;
  if (allowed && document.activeElement === document.body) focused?.focus();
}

export function allowUndo(allowed) {
  if (!allowed && document.activeElement === element("undo")) element("question").focus();
  element("undo").disabled = element("undo-last").hidden = !allowed;
}

// One of the messages in the status line's data attributes.
export function showStatus(message) {
  const status = element("status");
  const text = message ? status.dataset[message] : "";
  if (status.textContent !== text) status.textContent = text;
}

export function showStatusBriefly(message) {
  showStatus(message);
  setTimeout(clearStatus, BRIEFLY_MS, message);
}

// One of the CONNECTION_PROBLEMS, or null when it is over.
export function showConnection(problem) {
  if (problem) showStatus(problem);
  else CONNECTION_PROBLEMS.forEach(clearStatus);
}

function clearStatus(message) {
  if (element("status").textContent === element("status").dataset[message]) showStatus(null);
}

function showText(target, source) {
  const { text, language } = settings.wordings[source] ?? { text: source, language: settings.language };
  if (target.textContent !== text) target.textContent = text; // a screen reader would say it again
  target.lang = language;
}
