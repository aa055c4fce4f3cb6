// Stands in for the API in the console's preview, so that nothing is sent and nothing is stored.

export function fakeApi({ photos, questions, quota, turnLength, check }) {
  const cast = new Map(); // by token: the pair, and whether its vote counts
  const served = new Map();
  let isCheckDue = Boolean(check);
  const votesOn = (key) => [...cast.values()].filter((each) => each.counts && (!key || each.key === key)).length;

  function serve(pair) {
    const token = String(served.size);
    served.set(token, { ...pair, token });
    return served.get(token);
  }

  function draw(key) {
    const left = Math.floor(Math.random() * photos.length);
    const right = (left + 1 + Math.floor(Math.random() * (photos.length - 1))) % photos.length;
    return { question: questions[key], question_key: key, left: photos[left], right: photos[right] };
  }

  function standing() {
    const keys = Object.keys(questions);
    const turnsOf = (key) => Math.floor(votesOn(key) / turnLength);
    const [key] = keys.sort((one, other) => turnsOf(one) - turnsOf(other));
    const votes = quota || keys.length > 1 ? turnLength - (votesOn(key) % turnLength) : null;
    const turn = quota && turnsOf(key) ? null : { pair: serve(draw(key)), votes };
    return { votes: votesOn(), goal: quota * keys.length, turn, outcome: "completed", code: "", completion_url: "" };
  }

  function vote({ token, choice }) {
    const { question_key: key, slot } = served.get(token);
    cast.set(token, { key, counts: choice !== "skip" && !slot });
    const planned = isCheckDue && cast.size >= 3 ? { question: check, slot: "check-1" } : {};
    isCheckDue &&= !planned.slot;
    return { next: serve({ ...draw(key), ...planned }) };
  }

  function undo({ token }) {
    cast.delete(token);
    return serve(served.get(token));
  }

  const calls = { "voters/me/": standing, "pair/": (_, key) => serve(draw(key)), "votes/": vote, "votes/undo/": undo };
  return async (address, body) => {
    const [path, query] = address.split("?");
    return calls[path]?.(body, new URLSearchParams(query).get("question"));
  };
}
