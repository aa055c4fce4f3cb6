// Runs on participants' other pages, and sends the votes that were still waiting when they left the voting page.

import { connect } from "./api.js";
import * as notices from "./notices.js";
import { Outbox } from "./outbox.js";

const { api, study } = document.getElementById("survey").dataset;
const isMarked = (mark) => document.querySelector(`[data-${mark}]`) !== null;
const call = connect(api, (problem) => notices.waiting(problem ? outbox.size : 0));
const outbox = new Outbox(study, call, notices);

if (isMarked("erased")) {
  outbox.expectRefusals();
  notices.dismiss();
}
outbox.flush().then(() => {
  const isCountStale = outbox.accepted.length && isMarked("counts-votes");
  // A study that has stopped may now owe a panel's participant their completion code.
  const mayHaveCode = isMarked("stopped") && outbox.accepted.some((entry) => entry.resumable);
  if (isCountStale || mayHaveCode) location.reload();
});
