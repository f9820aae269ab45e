import type { Point, Triangle } from '../../examples/stl-worker/stl.ts';

/** One vertex is `origin`, and three edges of length `side` are parallel to the axes. */
export function buildTetrahedron(origin: Point, side: number): Triangle[] {
  const [x, y, z] = [0, 1, 2].map((axis) => origin.with(axis, origin[axis] + side) as Point);
  return [
    [origin, y, x],
    [origin, x, z],
    [origin, z, y],
    [x, y, z],
  ];
}

export const tetrahedron = buildTetrahedron([1, 1, 1], 6);

/** Its header starts with "solid", as some CAD programs write it. */
export function encodeBinaryStl(triangles: Triangle[]) {
  const bytes = Buffer.alloc(84 + 50 * triangles.length);
  bytes.write('solid part');
  bytes.writeUInt32LE(triangles.length, 80);
  for (const [index, triangle] of triangles.entries()) {
    for (const [coordinateIndex, value] of triangle.flat().entries())
      bytes.writeFloatLE(value, 96 + 50 * index + 4 * coordinateIndex);
  }
  return bytes;
}

export function encodeAsciiStl(triangles: Triangle[]) {
  const facets = triangles.flatMap((triangle) => [
    'facet normal 0 0 0',
    '  outer loop',
    ...triangle.map((point) => `\tvertex  ${point.map((value) => value.toExponential()).join(' ')}`),
    '  endloop',
    'endfacet',
  ]);
  return Buffer.from(['\ufeffsolid vertex of a part', ...facets, 'endsolid', ''].join('\r\n'));
}
