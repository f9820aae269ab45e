import { createHash } from 'node:crypto';

/** 128 bits of the SHA-256 of `values`, as hex. An id derived with it is the same on a retry. */
export function digestValues(...values: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 32);
}
