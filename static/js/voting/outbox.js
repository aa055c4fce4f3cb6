// Votes, undos and flags go out in order. Each stays in the browser until the server accepts it or refuses it for good.
//
// An entry is { path, body, resumable, quiet }. It is `resumable` if a panel link can bring its voter back after the
// cookie is lost, and `quiet` if the voter need not hear of its refusal.

import { Refusal } from "./api.js";
import { local, session } from "./storage.js";

const STORES = [local, session]; // the second has room of its own when the first is full

export class Outbox {
  #call;
  #prefix;
  #notices;
  #waiting = new Map(); // by key: the store that has the entry, or undefined if none would take it
  #held = new Set(); // keys of entries that wait for their voter to come back
  #refused = new Set();
  #last = Promise.resolve();
  #lastTime = 0;
  accepted = []; // entries

  // `notices` has `refused(key, entry, code)` and `held(count)`.
  constructor(study, call, notices) {
    this.#call = call;
    this.#prefix = `citysafe:${study}:`;
    this.#notices = notices;
    // Another tab may have been closed with votes waiting.
    addEventListener("online", () => this.flush());
    document.addEventListener("visibilitychange", () => document.hidden || this.flush());
    addEventListener("beforeunload", (event) => {
      if ([...this.#waiting.values()].includes(undefined)) event.preventDefault();
    });
  }

  get size() {
    return this.#waiting.size;
  }

  // Whether all that waits would outlast this tab.
  get isSafe() {
    return [...this.#waiting.values()].every((store) => store === local);
  }

  // Gives the server's reply, or fails with its Refusal.
  send(entry) {
    // Keys sort in the order of sending, even if the clock is set back. The token keeps two tabs' keys apart.
    const times = this.#stored().map(([key]) => parseInt(key.slice(this.#prefix.length)) || 0);
    this.#lastTime = Math.max(Date.now(), ...[this.#lastTime, ...times].map((time) => time + 1));
    const key = `${this.#prefix}${this.#lastTime}:${entry.body.token.slice(-8)}`;
    return this.#enqueue(key, STORES.find((store) => store.set(key, entry)), () => this.#deliver(key, entry));
  }

  // Sends what other pages and tabs have left, too. Resolves when nothing is waiting.
  async flush() {
    for (const [key, store] of this.#stored()) {
      if (!this.#waiting.has(key) && !this.#refused.has(key)) this.#enqueue(key, store, () => this.#resend(key, store));
    }
    while (this.#waiting.size) await this.#last;
  }

  // Silences the refusals that follow an erasure, since the voter asked for it.
  expectRefusals() {
    for (const [key, store] of this.#stored()) store.set(key, { ...store.get(key), resumable: false, quiet: true });
  }

  #stored() {
    const all = STORES.flatMap((store) => store.keys(this.#prefix).map((key) => [key, store]));
    return all.sort(([one], [other]) => (one < other ? -1 : 1));
  }

  #enqueue(key, store, deliver) {
    this.#waiting.set(key, store);
    const reply = this.#last.then(deliver).finally(() => {
      this.#waiting.delete(key);
      this.#notices.held(this.#held.size);
    });
    this.#last = reply.catch(() => {});
    return reply;
  }

  async #resend(key, store) {
    this.#held.delete(key);
    const entry = store.get(key);
    if (entry?.path) await this.#deliver(key, entry);
    else store.remove(key); // another tab has delivered it, or it is unreadable
  }

  async #deliver(key, entry) {
    const store = this.#waiting.get(key);
    try {
      const reply = await this.#call(entry.path, entry.body);
      store?.remove(key);
      this.accepted.push(entry);
      return reply;
    } catch (error) {
      if (error.code === "no_voter" && store?.get(key)?.resumable) this.#held.add(key);
      else if (error instanceof Refusal) this.#giveUp(key, store, entry, error.code);
      throw error;
    }
  }

  // A tab in the background may be closed unseen. It leaves the entry, so that the next page tells of the refusal.
  #giveUp(key, store, entry, code) {
    this.#refused.add(key);
    if (!entry.quiet) this.#notices.refused(key, entry, code);
    if (document.hidden) document.addEventListener("visibilitychange", () => store?.remove(key), { once: true });
    else store?.remove(key);
  }
}
