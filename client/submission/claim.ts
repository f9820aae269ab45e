import { generateId } from '../ids.ts';
import { getRelation } from './fingerprint.ts';
import type { SubmissionRegistry } from './registry.ts';
import type { Fingerprint, ResumeEntry, ResumeHandle } from './resume.ts';

export interface ClaimRequest {
  fingerprint: Fingerprint;
  format1Names: string[];
  attemptId: string;
  confirms: boolean;
  accountId?: string;
  handle?: ResumeHandle;
  /** The key of a new entry. It is derived from the replaced key, so that all attempts that replace an order open one. */
  successorKey?: string;
}

export interface Claim {
  entry: ResumeEntry;
  /** The claim is blocked until these are removed: the entry's key must not be sent before. */
  predecessors: ResumeEntry[];
  isNew: boolean;
  /** Another attempt is running on this entry. */
  isShared: boolean;
  isDeletedElsewhere: boolean;
}

function isPredecessor(registry: SubmissionRegistry, entry: ResumeEntry, request: ClaimRequest): boolean {
  // Different handles identify different submissions.
  if (request.handle && (registry.getHandle(entry) ?? request.handle) !== request.handle) return false;
  switch (getRelation(entry, request.fingerprint)) {
    case 'same-files':
      return true;
    case 'revision':
      // Once `reportedTo` is set, a paid order blocks only that request, and no other revision.
      return (entry.reportedTo ?? request.fingerprint.request) === request.fingerprint.request;
    case 'unrelated':
      return false;
  }
}

async function findPredecessors(
  registry: SubmissionRegistry,
  request: ClaimRequest,
  ownKey: string,
): Promise<ResumeEntry[]> {
  const predecessors: ResumeEntry[] = [];
  for (const entry of await registry.list(request.fingerprint.scope)) {
    if (entry.key === ownKey || !isPredecessor(registry, entry, request)) continue;
    if (!(await registry.isRunning(entry))) predecessors.push(entry);
  }
  return predecessors;
}

/**
 * Finds or creates the submission's entry atomically, so that concurrent calls with one request get one key. A blocked
 * call passes its claim back as `reserved`, and so keeps that key even if another call has finished the submission since.
 */
export function claimEntry(registry: SubmissionRegistry, request: ClaimRequest, reserved?: Claim): Promise<Claim> {
  const { fingerprint, handle, accountId, attemptId } = request;
  const createEntry = (key: string): ResumeEntry => ({ ...fingerprint, key, confirms: false, attemptIds: [] });

  async function saveClaimedEntry(existingEntry: ResumeEntry, handleEntry?: ResumeEntry): Promise<Claim> {
    const isNew = !!existingEntry.isReserved;
    const predecessors = handleEntry
      ? [handleEntry]
      : isNew
        ? await findPredecessors(registry, request, existingEntry.key)
        : [];
    const isBlocked = predecessors.length > 0;
    const otherIds = existingEntry.attemptIds.filter((id) => id !== attemptId);
    const isShared = await registry.isRunning({ ...existingEntry, attemptIds: otherIds });
    const isDeletedElsewhere = reserved?.isDeletedElsewhere || (await registry.isDeletedElsewhere(existingEntry));
    const entry: ResumeEntry = {
      ...existingEntry,
      attemptIds: isShared ? [...otherIds, attemptId] : [attemptId],
      confirms: existingEntry.confirms || request.confirms,
      isReserved: isNew && isBlocked,
    };
    if (handle) {
      handle.successor = isBlocked ? entry : undefined;
      if (!isBlocked) Object.assign(handle, { key: entry.key, accountId, entry });
    }
    await registry.save(entry, handle);
    return { entry, predecessors, isNew, isShared, isDeletedElsewhere };
  }

  return registry.lock(fingerprint, async () => {
    const handleEntry = handle?.key
      ? await registry.refresh(handle.entry?.key === handle.key ? handle.entry : createEntry(handle.key))
      : undefined;
    if (handleEntry?.request === fingerprint.request) return saveClaimedEntry(handleEntry);
    const known = reserved?.entry ?? handle?.successor;
    const existingEntry = await (known?.request === fingerprint.request
      ? registry.refresh(known)
      : registry.find(fingerprint));
    if (existingEntry) return saveClaimedEntry(existingEntry, handleEntry);
    const migrated = await registry.migrateFormat1(request.format1Names, (key) =>
      saveClaimedEntry(createEntry(key), handleEntry),
    );
    const key = request.successorKey ?? generateId();
    return migrated ?? saveClaimedEntry({ ...createEntry(key), isReserved: true }, handleEntry);
  });
}
