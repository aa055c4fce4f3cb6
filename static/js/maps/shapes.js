// Converts packets to GeoJSON. A feature's id is its row in the packet.
import { MISSING, UNITS_PER_DEGREE } from "./encoding.js";

export const SIZE_BY_DOUBT = [1, 0.7, 0.42];
export const THINNED_OVER = 20_000;
const THINNED_CELL_PIXELS = 4;
const ALL_FROM_ZOOM = 16;
const CORNERS = [0, 1, 2, 3, 4, 5, 0].map((corner) => [Math.sin((corner * Math.PI) / 3), Math.cos((corner * Math.PI) / 3)]);

export const collection = (features) => ({ type: "FeatureCollection", features });
export const feature = (geometry, properties = {}, id = undefined) => ({ type: "Feature", id, geometry, properties });
export const position = ({ x, y }, row) => [x[row] / UNITS_PER_DEGREE, y[row] / UNITS_PER_DEGREE];
const point = (packet, row) => ({ type: "Point", coordinates: position(packet, row) });

export function outlineGeometries(packet) {
  if (packet.geometries) return packet.geometries;
  let vertex = 0;
  return Array.from(packet.count, (length) => ({
    type: "LineString",
    coordinates: Array.from({ length }, () => position(packet, vertex++)),
  }));
}

function hexagon({ x, y, level, doubt }, row) {
  const size = 0.96 * SIZE_BY_DOUBT[doubt[row]];
  const ring = CORNERS.map(([east, south]) => [
    360 * (((x[row] * Math.sqrt(3)) / 2 + size * east) / 2 ** level - 0.5),
    (Math.atan(Math.sinh(2 * Math.PI * (0.5 - (1.5 * y[row] + size * south) / 2 ** level))) * 180) / Math.PI,
  ]);
  return { type: "Polygon", coordinates: [ring] };
}

/** The lowest zoom at which each point is drawn. Of overlapping points one is drawn, regardless of score. */
function firstZooms({ x, y }) {
  const zooms = new Uint8Array(x.length).fill(ALL_FROM_ZOOM);
  const scrambled = (row) => Math.imul(row, 0x9e3779b1); // or the survivors would line up along their cells' edges
  let rows = Array.from(x.keys()).sort((one, other) => scrambled(one) - scrambled(other));
  for (let zoom = ALL_FROM_ZOOM - 1; zoom >= 0; zoom--) {
    const cell = (THINNED_CELL_PIXELS * 360 * UNITS_PER_DEGREE) / (512 * 2 ** zoom);
    rows = [...new Map(rows.map((row) => [Math.floor(x[row] / cell) * 2 ** 23 + Math.floor(y[row] / cell), row])).values()];
    for (const row of rows) zooms[row] = zoom;
  }
  return zooms;
}

export function scoredFeatures(shape, packet, outline) {
  const geometry = { points: point, hexagons: hexagon }[shape] ?? ((_, row) => outline.geometries[row]);
  const zooms = shape === "points" && packet.score.length > THINNED_OVER ? firstZooms(packet) : [];
  const features = [];
  packet.score.forEach((score, row) => {
    if (score === MISSING) return;
    const properties = { score, doubt: packet.doubt[row], clear: packet.clear[row], from: zooms[row] ?? 0 };
    features.push(feature(geometry(packet, row), properties, row));
  });
  return collection(features);
}

export function overlayFeatures(packet) {
  return collection(Array.from(packet.value, (value, row) => feature(point(packet, row), { value }, row)));
}
