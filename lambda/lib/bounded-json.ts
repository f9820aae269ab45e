import { limits } from '../../contract/limits.ts';
import { createTooLargeError } from './errors.ts';

function isDeeperThan(depth: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((child) => isDeeperThan(depth - 1, child));
}

/** Serializes a caller's free-form value, and bounds its size and depth so that any response can include it. */
export function serializeBoundedJson(value: unknown, field: string, maxBytes: number): string | undefined {
  if (value === undefined) return undefined;
  if (isDeeperThan(limits.jsonDepth, value))
    throw createTooLargeError(field, `must be nested at most ${limits.jsonDepth} deep`);
  const json = JSON.stringify(value);
  if (Buffer.byteLength(json) > maxBytes) throw createTooLargeError(field, `must be at most ${maxBytes} bytes as JSON`);
  return json;
}
