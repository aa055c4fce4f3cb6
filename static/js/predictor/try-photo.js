// Sends dropped photos to predict/, and shows each beside the regions behind its score.

const form = document.getElementById("try");
const results = document.getElementById("tried");
const about = document.getElementById("about-model");

function note(text, kind = "") {
  return Object.assign(document.createElement("p"), { className: `message ${kind}`, textContent: text });
}

/** The page may be older than the live model, and its words must not be taken for the one that answered. */
function nameModel({ model }) {
  if (model === about.dataset.model) return;
  const reload = Object.assign(document.createElement("a"), { href: location.pathname + location.search, textContent: "Reload the page" });
  about.replaceChildren(`The live model is now ${model}. The rest of this page is from before that. `, reload, " for its figures.");
  about.dataset.model = model;
}

function show(reply, files) {
  nameModel(reply);
  const cards = reply.predictions.map((prediction, index) => card(prediction, files[index], reply.model));
  const warnings = reply.outdated ? [note(`${reply.model} is out of date. ${reply.outdated}`, "warning")] : [];
  results.replaceChildren(...warnings, ...cards);
}

function card(prediction, file, model) {
  if (prediction.error) return note(`${prediction.file}: ${prediction.error}`, "error");
  const figure = document.getElementById("prediction").content.cloneNode(true);
  const part = (name) => figure.querySelector(`.${name}`);
  part("original").onerror = (event) => event.target.remove(); // browsers cannot show every format
  part("original").src = URL.createObjectURL(file);
  if (prediction.explanation) part("overlay").src = prediction.explanation.overlay;
  part("overlay").hidden = part("key").hidden = !prediction.explanation;
  part("score").textContent = prediction.score.toFixed(1);
  part("interval").textContent = `out of 10 (${prediction.low.toFixed(1)} to ${prediction.high.toFixed(1)})`;
  part("file").textContent = prediction.file;
  part("model").textContent = `scored by ${model}`;
  part("unfamiliar").hidden = !prediction.unfamiliar;
  return figure;
}

form.addEventListener("change", async () => {
  const files = [...form.elements.image.files];
  if (!files.length) return;
  results.replaceChildren(note("Looking…"));
  try {
    const reply = await (await fetch(form.action, { method: "POST", body: new FormData(form) })).json();
    if (reply.error) results.replaceChildren(note(reply.error.message, "error"));
    else show(reply, files);
  } catch {
    results.replaceChildren(note("The server could not be reached. Please try again.", "error"));
  }
  form.reset();
});
