// Loading a pair's photos in the size and format that suit this screen, and finding out why they did not load.

import { fetchInTime } from "./api.js";

export const SIDES = ["left", "right"];

const [PHONE_PX, LARGE_PX] = [800, 1280]; // widths that the server makes
const FINEST_PIXEL_RATIO = 2; // the eye gains next to nothing from more, in a photo
const TIMEOUT_MS = 20000;
const TINY_AVIF =
  "AAAAIGZ0eXBhdmlmAAAAAGF2aWZtaWYxbWlhZk1BMUIAAADrbWV0YQAAAAAAAAAhaGRscgAAAAAAAAAAcGljdAAAAAAAAAAAAAAAAAAAAAAOcGl0bQAAAAAAAQAAAB5pbG9jAAAAAEQAAAEAAQAAAAEAAAETAAAAIAAAAChpaW5mAAAAAAABAAAAGmluZmUCAAAAAAEAAGF2MDFDb2xvcgAAAABqaXBycAAAAEtpcGNvAAAAFGlzcGUAAAAAAAAAAgAAAAIAAAAQcGl4aQAAAAADCAgIAAAADGF2MUOBAAwAAAAAE2NvbHJuY2x4AAEADQAGgAAAABdpcG1hAAAAAAAAAAEAAQQBAoMEAAAAKG1kYXQSAAoIGAA2iAhoNCAyEh/3h4UV3///4sAAAJA1jjx+3A==";

const format = decode(`data:image/avif;base64,${TINY_AVIF}`, TIMEOUT_MS).then((photo) => (photo ? "avif" : "webp"));

// Gives { left, right }, each a decoded image or null. Later tries are given longer.
export async function loadPhotos(pair, { tries = 1, originals = false } = {}) {
  const urls = originals ? SIDES.map((side) => pair[side].url) : await renditionsOf(pair);
  const [left, right] = await Promise.all(urls.map((url) => decode(url, TIMEOUT_MS * Math.min(tries, 4))));
  return { left, right };
}

// Asks the server about both photos. `isAnswered` says that it, and not a portal or a proxy, replied.
// A side is `broken` only if the server denies having that photo while it serves the other.
export async function diagnose(pair) {
  const states = await Promise.all((await renditionsOf(pair)).map(stateOf));
  return { isAnswered: states.some(Boolean), broken: states.includes("served") && SIDES[states.indexOf("missing")] };
}

async function stateOf(url) {
  const response = await fetchInTime(url, { method: "HEAD", cache: "no-store" }).catch(() => null);
  const type = response?.headers.get("Content-Type") ?? "";
  if (response?.ok && type.startsWith("image/")) return "served";
  if (response?.status === 404 && !type.startsWith("text/")) return "missing";
  return response?.status === 500 ? "failing" : null;
}

// Both sides get the same size and format.
async function renditionsOf(pair) {
  const ending = `-${fittingWidth()}.${await format}`;
  return SIDES.map((side) => pair[side].url.replace(/\.jpg$/, ending));
}

// The ballot is hidden at first, so this follows vote.css: stacked in portrait, else side by side, within margins.
function fittingWidth() {
  const frame = 0.94 * (innerHeight >= innerWidth ? innerWidth : Math.min(innerWidth, 1408) / 2);
  return frame * Math.min(devicePixelRatio, FINEST_PIXEL_RATIO) <= 1.1 * PHONE_PX ? PHONE_PX : LARGE_PX;
}

async function decode(url, timeoutMs) {
  const photo = new Image();
  photo.src = url;
  photo.draggable = false;
  const gaveUp = new Promise((resolve) => setTimeout(resolve, timeoutMs, false));
  if (await Promise.race([photo.decode().then(() => true, () => false), gaveUp])) return photo;
  photo.removeAttribute("src"); // or the next try would join a request that has stalled
  return null;
}
