// Prefetches a few pairs and decodes their photos, so that the voter never waits.

import { pause } from "./api.js";
import { diagnose, loadPhotos } from "./photos.js";

const AHEAD = 3;
const REPEATS_BEFORE_WAITING = 4;
const MOST_ANSWERED_TRIES = 3;
const RETRY_MS = 150;
const LONGEST_WAIT_MS = 8000;

export class Deck {
  #server;
  #ahead = [];
  #seen = new Set();
  #filling = null;

  // `server` has `fetchPair`, `reportBroken`, `onConnection`, and `settled`, which resolves once it has all votes.
  constructor(server) {
    this.#server = server;
  }

  // Adds a pair unless it is a duplicate. The server knows which pairs were judged, but not which wait here.
  offer(pair) {
    if (!pair || this.#seen.has(nameOf(pair)) || (this.#ahead.length >= AHEAD && !pair.slot)) return false;
    this.#seen.add(nameOf(pair));
    this.#ahead[pair.slot ? "unshift" : "push"](loading(pair));
    return true;
  }

  putBack(pair) {
    this.#ahead.unshift(loading(pair));
  }

  // For a pair that was judged in another tab.
  discard(name) {
    this.#seen.add(name);
    this.#ahead = this.#ahead.filter(({ pair }) => nameOf(pair) !== name);
  }

  discardPhoto(url) {
    const shows = ({ pair }) => pair.left.url === url || pair.right.url === url;
    this.#ahead.filter(shows).forEach(({ pair }) => this.#seen.delete(pair.slot));
    this.#ahead = this.#ahead.filter((each) => !shows(each));
  }

  // The next pair that can be shown, or null when none is left.
  async take() {
    for (;;) {
      if (!this.#ahead.length) await this.#filling;
      if (!this.#ahead.length && !(await this.#fetchOnceSettled())) return null;
      const { pair, photos: firstTry } = this.#ahead.shift();
      this.#filling ??= this.#fill().finally(() => (this.#filling = null));
      const photos = await this.#withRetries(pair, await firstTry);
      if (photos) return { ...pair, photos };
      this.#seen.delete(pair.slot);
    }
  }

  // The pair's photos, or null if it is given up. While the server cannot be reached, it is kept.
  async #withRetries(pair, photos) {
    let [tries, answered] = [1, 0];
    while (!(photos.left && photos.right) && answered < MOST_ANSWERED_TRIES) {
      const { isAnswered, broken } = await diagnose(pair);
      this.#server.onConnection(isAnswered ? null : "offline");
      if (broken) {
        this.#server.reportBroken(pair, broken);
        return null;
      }
      answered += isAnswered;
      await pause(Math.min(RETRY_MS * 2 ** tries, LONGEST_WAIT_MS));
      // The last try is for the stored JPEGs, in case the lighter format is what fails.
      photos = await loadPhotos(pair, { tries: ++tries, originals: answered === MOST_ANSWERED_TRIES });
    }
    if (tries > 1) this.#server.onConnection(null);
    return photos.left && photos.right ? photos : null;
  }

  async #fill() {
    try {
      for (let repeats = 0; this.#ahead.length < AHEAD - 1 && repeats < REPEATS_BEFORE_WAITING; ) {
        const pair = await this.#server.fetchPair();
        if (!pair) return;
        if (!this.offer(pair)) repeats++;
      }
    } catch {
      // `take` meets the same refusal, when it matters.
    }
  }

  async #fetchOnceSettled() {
    await this.#server.settled();
    if (this.#ahead.length) return true;
    const pair = await this.#server.fetchPair();
    if (pair) this.#seen.delete(nameOf(pair));
    return this.offer(pair) || this.#ahead.length > 0;
  }
}

export function nameOf(pair) {
  return pair.slot ?? [pair.question_key, ...[pair.left.url, pair.right.url].sort()].join();
}

export function isCheck(pair) {
  return /^check-\d+$/.test(pair.slot);
}

function loading(pair) {
  return { pair, photos: pair.photos ?? loadPhotos(pair) };
}
