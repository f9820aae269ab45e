import pLimit from 'p-limit';
import { hasCode, type Tollgate } from '../../../../client/node/index.ts';
import type { CopyState, Repair, VerifiedFile } from '../../../../contract/types/replication.ts';
import { formatCause } from '../output.ts';

/**
 * Adds the results of reading a copy. `corrupt`: the content fails its checksum. `disputed`: the copies differ and the
 * file has no recorded checksum. `unreadable`: the store lists the object but fails to return it.
 */
export type VerifiedState = CopyState | 'corrupt' | 'disputed' | 'unreadable';

export interface Finding extends Omit<VerifiedFile, 'primary' | 'replica' | 'urls'> {
  primary: VerifiedState;
  replica: VerifiedState;
  /** The reason that the repair failed. The name is a key of `verify --json`. */
  unmended?: string;
}

const CHECKED_OBJECTS = ['primary', 'replica', 'manifest'] as const;
const ORDER_CONCURRENCY = 8;

export function needsRepair(state: VerifiedState): boolean {
  switch (state) {
    case 'missing':
    case 'changed':
    case 'corrupt':
    case 'disputed':
    case 'unreadable':
    case 'unverified':
      return true;
    case 'ok':
    case 'pending':
    case 'unreachable':
      return false;
  }
}

export const getFileKey = ({ orderId, fileId }: Pick<Finding, 'orderId' | 'fileId'>): string => `${orderId}/${fileId}`;

export const hasUnreachableStore = (file: Finding): boolean =>
  Boolean(file.replication.parked) || CHECKED_OBJECTS.some((object) => file[object] === 'unreachable');

export function listProblems(file: Finding): string[] {
  const { status, parked, lastError } = file.replication;
  const failedObjects = CHECKED_OBJECTS.filter((object) => needsRepair(file[object]) || file[object] === 'unreachable');
  const problems = failedObjects.map((object) => `${object} ${file[object]}`);
  if (status === 'FAILED' || parked) problems.push(`copy ${parked ? 'parked' : status} (${formatCause(lastError)})`);
  return problems;
}

export const hasProblems = (file: Finding): boolean => listProblems(file).length > 0;

/**
 * Identifies only the file: the server hashes both copies and decides which, if either, to overwrite. That needs both
 * stores, so only the manifest is repaired while one is unreachable.
 */
export function buildRepair(file: Finding): Repair | undefined {
  const { orderId, fileId, primary, replica, manifest, replication } = file;
  const copiesDiffer = needsRepair(primary) || needsRepair(replica) || replication.status === 'FAILED';
  if (copiesDiffer && !hasUnreachableStore(file)) return { orderId, fileId };
  return needsRepair(manifest) ? { orderId, fileId, target: 'manifest' } : undefined;
}

async function listFileKeys(tollgate: Tollgate, orderId: string): Promise<string[]> {
  try {
    const { files, results } = await tollgate.getOrder(orderId);
    return [...files, ...results].map(({ id }) => getFileKey({ orderId, fileId: id }));
  } catch (error) {
    if (hasCode(error, 'not_found')) return [];
    throw error;
  }
}

/** A file that was deleted during verification is not a finding. */
export async function omitDeletedFiles(tollgate: Tollgate, files: Finding[]): Promise<Finding[]> {
  const orderIds = [...new Set(files.map((file) => file.orderId))];
  const existingKeys = new Set(
    (await pLimit(ORDER_CONCURRENCY).map(orderIds, (id) => listFileKeys(tollgate, id))).flat(),
  );
  return files.filter((file) => existingKeys.has(getFileKey(file)));
}
