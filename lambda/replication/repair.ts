import { getObjectKey } from '../../contract/object-keys.ts';
import type { Repair, RepairOutcome } from '../../contract/types/replication.ts';
import { headObject } from '../aws/objects.ts';
import { LOOKUP_TIMEOUT_MS } from '../files/copy-states.ts';
import { buildRequeue, enqueueRequeued } from '../files/requeue-copies.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { ApiError } from '../lib/errors.ts';
import { isStored, type StoredFile } from '../model/file.ts';
import { getFileSet } from '../model/file-ids.ts';
import { hasManifest } from '../model/manifest.ts';
import { scheduleManifest } from '../model/manifest-task.ts';
import { readFile } from '../model/order-queries.ts';
import { SYSTEM_CALLER } from '../model/visibility.ts';
import type { Services } from '../services.ts';
import { createManifestChecker } from './manifest-states.ts';

function rejectRepair(reason: string): never {
  throw new ApiError('wrong_state', reason);
}

/** Only rules out a repair that cannot succeed. `replicate` decides from the bytes which copy to keep. */
async function assertHasSource({ primary, replica }: Services, file: StoredFile): Promise<void> {
  const key = getObjectKey(file.orderId, file.id);
  const lookups = await Promise.allSettled(
    [primary, replica].map((store) => headObject(store, key, LOOKUP_TIMEOUT_MS)),
  );
  if (lookups.some((lookup) => lookup.status === 'fulfilled' && lookup.value?.size === file.size)) return;
  const isUnreachable = lookups.some(({ status }) => status === 'rejected');
  rejectRepair(`No ${isUnreachable ? 'reachable ' : ''}store has an object of ${file.size} bytes to copy from.`);
}

async function queueRepair(
  services: Services,
  repair: Repair,
  checkManifest: ReturnType<typeof createManifestChecker>,
  idempotency: Idempotency,
): Promise<RepairOutcome> {
  const { orderId, fileId, target } = repair;
  const outcome = { ...repair, queued: true };
  const { order, file } = await readFile(services, SYSTEM_CALLER, { id: orderId, fileId });
  if (!isStored(file)) rejectRepair('The file has not been uploaded.');
  if (target === 'manifest') {
    if (!hasManifest({ order, file })) rejectRepair('The file is not final, so no manifest lists it yet.');
    await scheduleManifest(services, orderId, getFileSet(fileId), true);
    return outcome;
  }
  if (!target && ['missing', 'changed'].includes(await checkManifest({ order, file }))) {
    await scheduleManifest(services, orderId, getFileSet(fileId), true);
  }
  await assertHasSource(services, file);
  if (!(await idempotency.write(outcome, buildRequeue(services, file, { repairing: true })))) {
    rejectRepair('The file has just changed.');
  }
  await enqueueRequeued(services, [file]);
  return outcome;
}

export function repairFiles(
  services: Services,
  repairs: readonly Repair[],
  idempotency: Idempotency,
): Promise<RepairOutcome[]> {
  const checkManifest = createManifestChecker(services);
  return mapConcurrently([...repairs.entries()], ([index, repair]) => {
    const item = idempotency.forItem(String(index));
    const execute = (): Promise<RepairOutcome> =>
      queueRepair(services, repair, checkManifest, item).catch((error: unknown) => {
        if (!(error instanceof ApiError) || error.code === 'unavailable') throw error;
        return { ...repair, queued: false, reason: error.message };
      });
    return item.run({ execute });
  });
}
