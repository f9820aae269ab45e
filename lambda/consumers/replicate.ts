import type { Context, SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { publishMetrics } from '../aws/metrics.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { DeadlineExceededError, StoreDownError, toErrorInfo } from '../lib/errors.ts';
import { memoizeAsync } from '../lib/memoize.ts';
import type { ManifestTask } from '../model/manifest-task.ts';
import { FLUSH_MESSAGE } from '../model/pending-change.ts';
import type { PurgeTask, TextPurgeTask } from '../model/purge-task.ts';
import { type ReplicationQueueRow, type ReplicationQueueTask, tagReplicationTask } from '../model/task-types.ts';
import { runPurgeTask } from '../purge/purge.ts';
import { runTextPurgeTask } from '../purge/purge-text.ts';
import { ReplicaClient } from '../replica/client.ts';
import { BufferPool } from '../replication/buffer-pool.ts';
import { replicateFile } from '../replication/copy.ts';
import { SUSPENDED_DUE_AT, suspendTask } from '../replication/status-updates.ts';
import { runManifestTask } from '../replication/write-manifest.ts';
import type { Services } from '../services.ts';
import { consumeBatch } from '../tasks/consume.ts';
import { withHeartbeat } from '../tasks/heartbeat.ts';
import { scheduleRetry } from '../tasks/retry.ts';
import type { TaskResult } from '../tasks/task.ts';
import { consumeJournalBatch } from './journal.ts';

export type Deadline = Pick<Context, 'getRemainingTimeInMillis'>;

/** Reserved for saving checkpoints and returning messages to the queue. */
const SHUTDOWN_RESERVE_MS = 15_000;

const FAILURE_MESSAGES = {
  purge: 'Could not purge an order',
  textPurge: "Could not purge the journal's text",
  seal: 'Could not seal an order',
};

/** Purges and manifest writes are retried until they succeed. */
async function retryMaintenanceTask(
  services: Services,
  task: PurgeTask | TextPurgeTask | ManifestTask,
  error: unknown,
): Promise<TaskResult> {
  if (error instanceof StoreDownError) throw error;
  const now = services.clock.now();
  if (error instanceof DeadlineExceededError) return { status: 'retry', retryAt: now };
  services.log.error(FAILURE_MESSAGES[task.task], { pk: task.pk, cause: toErrorInfo(error) });
  const { failingSince = now } = task;
  publishMetrics(services.deployment, { UpkeepFailingSeconds: (now - failingSince) / SECOND_MS });
  const schedule = services.settings.replication;
  return scheduleRetry(services, task, { type: 'upkeep', schedule, set: { failingSince } });
}

function runTask(
  services: Services,
  replicaClient: ReplicaClient,
  buffers: BufferPool,
  { type, row }: ReplicationQueueTask,
): Promise<TaskResult> {
  switch (type) {
    case 'copy':
      return replicateFile(services, replicaClient, buffers, row);
    case 'purge':
      return withHeartbeat(services, row, () =>
        row.task === 'purge'
          ? runPurgeTask(services, replicaClient, row)
          : runTextPurgeTask(services, replicaClient, row),
      ).catch((error) => retryMaintenanceTask(services, row, error));
    case 'manifest':
      return runManifestTask(services, replicaClient, row).catch((error) => retryMaintenanceTask(services, row, error));
  }
}

/** Runs every task that writes to the replica: copies, repairs, manifests, purges and the journal. */
export function createReplicateHandler(
  services: Services,
): (event: SQSEvent, context: Deadline) => Promise<SQSBatchResponse> {
  return async (event, context) => {
    const replicaClient = new ReplicaClient(services, () => context.getRemainingTimeInMillis() - SHUTDOWN_RESERVE_MS);
    const openClient = memoizeAsync(services.clock, () => replicaClient.open());
    const buffers = new BufferPool();

    async function runOrSuspend(row: ReplicationQueueRow): Promise<TaskResult> {
      await openClient();
      const task = tagReplicationTask(row);
      return runTask(services, replicaClient, buffers, task).catch((error: unknown) => {
        if (!(error instanceof StoreDownError)) throw error;
        const resumeAt = { ...SUSPENDED_DUE_AT, copy: services.clock.now() }[task.type];
        return suspendTask(services, row, error.reason, resumeAt);
      });
    }

    try {
      const [first] = event.Records;
      if (first?.body === JSON.stringify(FLUSH_MESSAGE))
        return await consumeJournalBatch(services, replicaClient, first);
      return await consumeBatch(services, event, () => 'replication', runOrSuspend);
    } finally {
      await replicaClient.close();
    }
  };
}
