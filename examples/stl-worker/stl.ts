export type Point = [x: number, y: number, z: number];
export type Triangle = [Point, Point, Point];

/** Its message is shown to the customer. */
export class InvalidMeshError extends Error {}

const HEADER_BYTES = 84;
const TRIANGLE_BYTES = 50;

function* parseBinaryStl(bytes: Buffer, triangleCount: number): Generator<Triangle> {
  const readPoint = (offset: number): Point => [
    bytes.readFloatLE(offset),
    bytes.readFloatLE(offset + 4),
    bytes.readFloatLE(offset + 8),
  ];
  for (let index = 0; index < triangleCount; index++) {
    const normalOffset = HEADER_BYTES + index * TRIANGLE_BYTES;
    yield [readPoint(normalOffset + 12), readPoint(normalOffset + 24), readPoint(normalOffset + 36)];
  }
}

function* parseAsciiStl(text: string): Generator<Triangle> {
  if (!/^\s*solid/i.test(text) || !/endsolid/i.test(text.slice(-1024))) {
    throw new InvalidMeshError('The file is not an STL file, or is truncated.');
  }
  let vertices: Point[] = [];
  for (const [, x, y, z] of text.matchAll(/^[ \t]*(?:vertex\s+(\S+)\s+(\S+)\s+(\S+)|endfacet)/gim)) {
    if (x !== undefined) vertices.push([Number(x), Number(y), Number(z)]);
    else if (vertices.length !== 3) throw new InvalidMeshError(`A facet has ${vertices.length} vertices; expected 3.`);
    else {
      yield vertices as Triangle;
      vertices = [];
    }
  }
  if (vertices.length > 0) throw new InvalidMeshError('The last facet has no endfacet.');
}

/**
 * Detects the format by size, because binary files may also start with "solid". ASCII text read as a triangle count
 * implies a size of several gigabytes.
 */
export function parseStl(bytes: Buffer): Iterable<Triangle> {
  const triangleCount = bytes.length >= HEADER_BYTES ? bytes.readUInt32LE(80) : Number.POSITIVE_INFINITY;
  const isBinary = HEADER_BYTES + triangleCount * TRIANGLE_BYTES <= bytes.length;
  return isBinary ? parseBinaryStl(bytes, triangleCount) : parseAsciiStl(bytes.toString());
}
