import { InvalidMeshError, type Point, type Triangle } from './stl.ts';

export interface MeshMeasurements {
  triangles: number;
  bounds: { min: Point; max: Point };
  area: number;
  /** Null unless the surface is closed, since only then does it have one. */
  volume: number | null;
}

const zipCoordinates = (a: Point, b: Point, combine: (a: number, b: number) => number): Point => [
  combine(a[0], b[0]),
  combine(a[1], b[1]),
  combine(a[2], b[2]),
];
const subtract = (a: Point, b: Point): Point => zipCoordinates(a, b, (left, right) => left - right);
const dot = (a: Point, b: Point): number => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = ([ax, ay, az]: Point, [bx, by, bz]: Point): Point => [
  ay * bz - az * by,
  az * bx - ax * bz,
  ax * by - ay * bx,
];

/** On a closed surface, each edge occurs equally often in both directions. */
function countEdge(openEdges: Map<string, number>, from: string, to: string): void {
  if (from === to) return;
  const edge = from < to ? `${from} ${to}` : `${to} ${from}`;
  const balance = (openEdges.get(edge) ?? 0) + (from < to ? 1 : -1);
  if (balance === 0) openEdges.delete(edge);
  else openEdges.set(edge, balance);
}

export function measureMesh(mesh: Iterable<Triangle>): MeshMeasurements {
  const openEdges = new Map<string, number>();
  let [triangles, area, volume] = [0, 0, 0];
  let bounds: MeshMeasurements['bounds'] | undefined;
  for (const [a, b, c] of mesh) {
    if (![...a, ...b, ...c].every(Number.isFinite)) throw new InvalidMeshError('A coordinate is not a number.');
    const normal = cross(subtract(b, a), subtract(c, a));
    triangles++;
    area += Math.hypot(...normal) / 2;
    volume += dot(a, normal) / 6;
    bounds ??= { min: a, max: a };
    for (const [from, to] of [
      [a, b],
      [b, c],
      [c, a],
    ] as const) {
      bounds = { min: zipCoordinates(bounds.min, from, Math.min), max: zipCoordinates(bounds.max, from, Math.max) };
      countEdge(openEdges, String(from), String(to));
    }
  }
  if (!bounds) throw new InvalidMeshError('The mesh has no triangles.');
  return { triangles, bounds, area, volume: openEdges.size === 0 ? Math.abs(volume) : null };
}
