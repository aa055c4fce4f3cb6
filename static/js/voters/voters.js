// Shows the voters' new figures once their job is done, unless the researcher has begun to use the page.

const POLL_MS = 2000;
const notice = document.getElementById("updating");
let touched = false;
addEventListener("input", () => (touched = true));

async function poll() {
  const html = await (await fetch(location.href)).text();
  if (new DOMParser().parseFromString(html, "text/html").getElementById("updating")) setTimeout(poll, POLL_MS);
  else if (touched) notice.textContent = "Reload the page for the newest figures.";
  else location.reload();
}

if (notice) setTimeout(poll, POLL_MS);
