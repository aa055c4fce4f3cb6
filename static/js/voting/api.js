// Calls to the study's API. Each is safe to repeat, and is repeated until CitySAFE itself accepts or refuses it.

const TIMEOUT_MS = 15000;
const LONGEST_WAIT_MS = 8000;
// A captive portal or a proxy can answer 200 too, so a reply counts only if it has this field.
const EXPECTED = {
  "voters/": "votes",
  "voters/me/": "turn",
  "pair/": "token",
  "votes/": "next",
  "votes/undo/": "token",
  "flags/": "next",
};

export class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

// `onConnection` gets "offline", "limited" or null after each attempt. A call throws only a Refusal.
export function connect(base, onConnection) {
  return async function call(path, body) {
    for (let wait = 400; ; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
      const { content, error, problem = null } = await attempt(base, path, body);
      onConnection(problem);
      if (error) throw new Refusal(error);
      if (!problem) return content;
      await pause(wait * (1 + Math.random() / 2));
    }
  };
}

async function attempt(base, path, body) {
  const [name] = path.split("?");
  const posting = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    keepalive: true,
  };
  try {
    const response = await fetchInTime(base + path, posting);
    if (response.status === 429) return { problem: "limited" };
    if (response.status === 204 && name === "pair/") return { content: null };
    const content = await response.json();
    if (response.ok && EXPECTED[name] in content) return { content };
    if (isFinal(response.status, content.error)) return { error: content.error };
  } catch {
    // No reply, or one that is not the API's.
  }
  return { problem: "offline" };
}

// A 400 that names no field means that the request was damaged in transit, such as a body cut short.
function isFinal(status, error) {
  return "field" in error && (status === 400 ? error.field !== null : [403, 404, 409].includes(status));
}

// The time limit covers the body too. iPhones before iOS 16 lack AbortSignal.timeout.
export function fetchInTime(url, options) {
  const limit = new AbortController();
  setTimeout(() => limit.abort(), TIMEOUT_MS);
  return fetch(url, { ...options, signal: limit.signal });
}

export function pause(ms) {
  return new Promise((resume) => {
    const end = () => {
      removeEventListener("online", end);
      resume();
    };
    addEventListener("online", end);
    setTimeout(end, ms);
  });
}
