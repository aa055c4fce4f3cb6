// The form works without this script, and without WebGL: corners can be typed.
import { describe, readCorners, written } from "./corners.js";

const byId = (id) => document.getElementById(id);

function followSource(source) {
  const update = () => document.querySelectorAll("[data-sources]").forEach((field) => (field.hidden = !field.dataset.sources.split(" ").includes(source.value)));
  source.addEventListener("change", update);
  update();
}

function followCorners(field, map) {
  const lines = () => field.value.split("\n").filter((line) => line.trim());
  const show = () => {
    const corners = readCorners(field.value);
    map.show(corners);
    byId("area-size").textContent = describe(corners);
    return corners;
  };
  const write = (next) => {
    field.value = next.join("\n");
    show();
  };
  map.onCorner((position) => write([...lines(), written(position)]));
  byId("undo-corner").addEventListener("click", () => write(lines().slice(0, -1)));
  byId("clear-corners").addEventListener("click", () => write([]));
  field.addEventListener("input", () => map.fit(show()));
  document.querySelector(".drawing").hidden = false;
  map.fit(show());
}

async function openMap(container) {
  const { AreaMap } = await import("./area-map.js");
  const map = await AreaMap.open(container, JSON.parse(byId("drawing").textContent));
  if (byId("id_corners")) followCorners(byId("id_corners"), map);
}

if (byId("id_source")) followSource(byId("id_source"));
if (byId("area-map")) {
  openMap(byId("area-map")).catch(() => {
    byId("area-map").replaceWith(Object.assign(document.createElement("p"), { className: "message warning", textContent: "This browser cannot show the map. Corners can still be typed, or a boundary uploaded." }));
  });
}
