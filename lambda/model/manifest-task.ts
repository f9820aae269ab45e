import { rowKeys } from '../../contract/table.ts';
import type { FileSet } from '../../contract/types/orders.ts';
import { IS_NEW } from '../aws/expressions.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import type { Services } from '../services.ts';
import { buildTaskFields, buildTimeoutKeys, enqueueTasks, type MaintenanceTask } from '../tasks/task.ts';

/**
 * Exists until a finalized file set has its manifest, and all its files are in the replica. `seal` is the stored name.
 */
export interface ManifestTask extends MaintenanceTask {
  task: 'seal';
  set: FileSet;
  /** Suppresses the `order.replicated` event, for a repair. */
  quiet: boolean;
  manifestDigest?: string;
}

export async function scheduleManifest(
  services: Services,
  orderId: string,
  set: FileSet,
  quiet = false,
): Promise<void> {
  const task: ManifestTask = {
    ...rowKeys.manifestTask(orderId, set),
    ...buildTaskFields(services, 'upkeep', orderId),
    task: 'seal',
    set,
    quiet,
  };
  // An existing task may have written its manifest already, so its digest is cleared.
  const restart = {
    manifestDigest: undefined,
    nextRetryAt: undefined,
    ...buildTimeoutKeys(services, 'upkeep', orderId),
    ...(!quiet && { quiet }),
  };
  const scheduled = await retryOnConflict(services.clock, async () => {
    if (await services.table.write({ put: task, when: IS_NEW })) return task;
    return (
      (await services.table.update<ManifestTask>({ update: task, set: restart, add: { generation: 1 } })) ?? CONFLICT
    );
  });
  await enqueueTasks(services, 'replication', [scheduled]);
}
