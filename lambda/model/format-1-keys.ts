// Format 1 recorded idempotency keys in the rows that they created. These functions read those records.
import type { Caller } from '../../contract/types/access.ts';
import { createMismatchError } from '../idempotency/idempotency.ts';
import { digestValues } from '../lib/digest.ts';
import type { FileRow } from './file.ts';
import type { OrderRow } from './order.ts';

const KEY_DIGEST_CHARS = 12;

export const deriveOrderId = (accountId: string, key: string): string => `ord_${digestValues(accountId, key)}`;

export function findClaimedLease({ lease }: OrderRow, caller: Caller, key?: string): OrderRow['lease'] {
  return key && lease?.claimDigest === digestValues(caller.keyId, key) ? lease : undefined;
}

/** The files that a call added under `key` and that the order still has, or nothing if no call used `key`. */
export function findAddedFiles(
  order: OrderRow,
  files: readonly FileRow[],
  key: string | undefined,
  request: readonly unknown[],
): FileRow[] | undefined {
  if (key === undefined) return undefined;
  const keyDigest = digestValues(key);
  const shortDigest = keyDigest.slice(0, KEY_DIGEST_CHARS);
  const added = files.filter(({ addedBy }) => addedBy?.startsWith(shortDigest));
  if (added[0] && added[0].addedBy !== `${keyDigest}:${digestValues(...request)}`) throw createMismatchError();
  return added.length > 0 || order.spentKeys?.includes(shortDigest) ? added : undefined;
}

/** A file's row is deleted with the file, so the order takes over the key that added it. */
export function retainKeys({ spentKeys = [] }: OrderRow, removed: readonly FileRow[]): string[] | undefined {
  const keys = removed.flatMap(({ addedBy }) => addedBy?.slice(0, KEY_DIGEST_CHARS) ?? []);
  return spentKeys.length + keys.length > 0 ? [...new Set([...spentKeys, ...keys])] : undefined;
}
