import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { measureMesh } from '../../examples/stl-worker/measure.ts';
import { InvalidMeshError, parseStl } from '../../examples/stl-worker/stl.ts';
import { buildTetrahedron, encodeAsciiStl, encodeBinaryStl, tetrahedron } from './meshes.ts';

const measureStl = (bytes: Buffer) => measureMesh(parseStl(bytes));

test('both formats yield the analytic volume at any origin', () => {
  const coordinate = fc.integer({ min: -1000, max: 1000 });
  const property = fc.property(
    fc.tuple(coordinate, coordinate, coordinate),
    fc.integer({ min: 1, max: 99 }),
    (origin, side) => {
      const mesh = buildTetrahedron(origin, side);
      expect(measureStl(encodeBinaryStl(mesh)).volume).toBeCloseTo(side ** 3 / 6);
      expect(measureStl(encodeAsciiStl(mesh))).toEqual(measureStl(encodeBinaryStl(mesh)));
    },
  );
  return fc.assert(property, { seed: 1 });
});

test('an open surface has an area and no volume', () => {
  expect(measureStl(encodeBinaryStl(tetrahedron.slice(0, 3)))).toMatchObject({ area: 54, volume: null });
});

test.each([
  ['an empty file', Buffer.alloc(0)],
  ['no triangles', encodeBinaryStl([])],
  ['truncated text', encodeAsciiStl(tetrahedron).subarray(0, 300)],
  ['a decimal comma', Buffer.from(String(encodeAsciiStl(tetrahedron)).replace('7e+0', '7,0'))],
  ['a missing vertex', Buffer.from(String(encodeAsciiStl(tetrahedron)).replace(/\tvertex.*/, ''))],
  ['an infinite coordinate', encodeBinaryStl(buildTetrahedron([0, 0, 0], Number.POSITIVE_INFINITY))],
])('%s throws InvalidMeshError', (_, bytes) => {
  expect(() => measureStl(bytes)).toThrow(InvalidMeshError);
});
