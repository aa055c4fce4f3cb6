// Consent, and then the background questions. Both reach the server in one call.

import { element, settings, showSection } from "./screen.js";

export function welcome(begin) {
  const form = element("background")?.querySelector("form");
  // With it, a retry after a lost reply finds the voter that the first try made.
  const key = [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0"));
  const agree = () => {
    const { version, language, panel } = settings;
    const answers = form ? Object.fromEntries(new FormData(form)) : {};
    begin({ consent: true, version, language, panel, answers, retry_key: key.join("") });
  };
  element("start").disabled = false;
  element("start").addEventListener("click", form ? () => showSection("background") : agree);
  form?.addEventListener("submit", (event) => {
    event.preventDefault();
    agree();
  });
}
