// Adds the basemap under the scores once it has loaded. The scores never wait for it.
const OSM_CREDIT = '© <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors';

export const STREETS_CREDIT = `Streets may include data ${OSM_CREDIT}`;

export async function addBasemap(map, url) {
  const style = url.includes("{z}") ? rasterStyle(url) : await (await fetch(url)).json();
  const lowestOfOurs = map.getStyle().layers[0].id;
  if (style.glyphs) map.setGlyphs(style.glyphs);
  for (const [name, source] of Object.entries(style.sources)) map.addSource(`basemap-${name}`, source);
  // Icons and patterns are left out: a sprite that hangs would hold up our own hatching.
  for (const layer of style.layers.filter((each) => !Object.keys(each.paint ?? {}).some((key) => key.endsWith("-pattern")))) {
    const { "icon-image": icon, ...layout } = layer.layout ?? {};
    if (icon && layout["symbol-placement"]) continue; // road numbers without their shields
    const source = layer.source && { source: `basemap-${layer.source}` };
    map.addLayer({ ...layer, ...source, layout, id: `basemap-${layer.id}` }, layer.type === "symbol" ? undefined : lowestOfOurs);
  }
}

function rasterStyle(url) {
  const tiles = { type: "raster", tiles: [url], tileSize: 256, maxzoom: 19, attribution: OSM_CREDIT };
  return { sources: { tiles }, layers: [{ id: "tiles", type: "raster", source: "tiles" }] };
}
