// Calls to the study's API. What may succeed later is tried again; every call is safe to repeat.

const TIMEOUT_MS = 15000;
const LONGEST_WAIT_MS = 8000;
const LIMITED = Symbol();

export class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

export function connect(base, onReachable, onLimited) {
  return async function call(path, body) {
    for (let wait = 400; ; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
      const reply = await attempt(base + path, body);
      onReachable(reply !== null);
      onLimited(reply === LIMITED);
      if (reply?.content?.error) throw new Refusal(reply.content.error);
      if (reply && reply !== LIMITED) return reply.content;
      await pause(wait * (1 + Math.random() / 2));
    }
  };
}

async function attempt(url, body) {
  const posting = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    keepalive: true,
  };
  try {
    const response = await fetch(url, { ...posting, signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (response.status === 429) return LIMITED;
    if (response.status >= 500) return null;
    return { content: response.status === 204 ? null : await response.json() };
  } catch {
    return null;
  }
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
