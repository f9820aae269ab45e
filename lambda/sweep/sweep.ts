import { listRows, listShards } from '../aws/listing.ts';
import { publishMetrics } from '../aws/metrics.ts';
import type { Deadline } from '../consumers/replicate.ts';
import { dispatchEvent } from '../events/dispatch.ts';
import { sum } from '../lib/arrays.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { awaitAllSettled } from '../lib/concurrency.ts';
import { memoizeAsync } from '../lib/memoize.ts';
import { STALLED_PARTITION } from '../model/inspection.ts';
import { getJournalHealth } from '../model/journal.ts';
import { getStagePartition, listStages, type OrderRow } from '../model/order.ts';
import type { OutboxRow } from '../model/outbox.ts';
import { readAllWebhooks } from '../model/webhook.ts';
import { measureBacklog, saveSample } from '../replication/health.ts';
import type { Services } from '../services.ts';
import { checkJournalOwnership } from './journal.ts';
import { handleOrderTimeout, handleWaitingOrder } from './orders.ts';
import { reconcileReplication } from './replication.ts';
import { requeueOverdueTasks } from './requeue.ts';
import { SweepRun } from './run.ts';

/**
 * The outbox is processed first and alone, so it is bounded. The other task types run concurrently, so that none
 * starves another.
 */
const MAX_OUTBOX_ROWS = 5000;
const SHUTDOWN_RESERVE_MS = 30 * SECOND_MS;

async function getOldestJobSeconds({ table, clock }: Services): Promise<number> {
  const partitions = listStages('PROCESSING').map(getStagePartition).flatMap(listShards);
  const { items } = await listRows<OrderRow>(table, { index: 'byStatus', partitions, oldestFirst: true, limit: 10 });
  const now = clock.now();
  return (now - Math.min(now, ...items.map(({ confirmedAt = now }) => confirmedAt))) / SECOND_MS;
}

async function countExpiryBlockedOrders({ table }: Services): Promise<number> {
  const shards = listShards(getStagePartition('EXPIRY_BLOCKED'));
  const pages = await awaitAllSettled(
    shards.map((statusPk) => table.count({ index: 'byStatus', where: { statusPk } })),
  );
  return sum(pages.map(({ count }) => count));
}

async function countStalledInspections({ table, settings }: Services): Promise<number> {
  if (!Object.values(settings.kinds).some(({ inspect }) => inspect)) return 0;
  return (await table.count({ index: 'byStatus', where: { statusPk: STALLED_PARTITION } })).count;
}

/** One that an admin disabled needs no alarm. */
async function countDisabledWebhooks(services: Services): Promise<number> {
  return (await readAllWebhooks(services)).filter(({ disabledReason = 'manual' }) => disabledReason !== 'manual')
    .length;
}

async function reportMetrics(services: Services, areStoresUp: boolean): Promise<void> {
  const [sample, journal, OldestJobSeconds, StalledInspections, ExpiryBlockedOrders, DisabledWebhooks] =
    await Promise.all([
      measureBacklog(services),
      getJournalHealth(services),
      getOldestJobSeconds(services),
      countStalledInspections(services),
      countExpiryBlockedOrders(services),
      countDisabledWebhooks(services),
    ]);
  publishMetrics(services.deployment, {
    ReplicationBacklog: sample.backlog,
    ReplicationOldestSeconds: sample.oldestSeconds,
    ReplicationFailed: sample.failed,
    JournalLagSeconds: journal.lagSeconds,
    BreakerOpen: areStoresUp ? 0 : 1,
    OldestJobSeconds,
    StalledInspections,
    ExpiryBlockedOrders,
    DisabledWebhooks,
  });
  await saveSample(services, sample);
}

/** Runs or requeues every overdue task. Runs may overlap, because every write is conditional. */
export function createSweepHandler(services: Services): (event: unknown, context: Deadline) => Promise<void> {
  return async (_event, context) => {
    const run = new SweepRun(services, () => context.getRemainingTimeInMillis() > SHUTDOWN_RESERVE_MS);
    // Before any task is resumed, because a superseded deployment must not write to the replica, and a table from a
    // backup must not charge an order that may have been cancelled.
    const ownershipCheck = checkJournalOwnership(services);
    await run.runStep(
      'outbox',
      run.forEachRow<OutboxRow>('outbox', (row) => dispatchEvent(services, row), { maxCount: MAX_OUTBOX_ROWS }),
    );
    const areStoresUp = ownershipCheck.then(() => reconcileReplication(run));
    // Asked once, so that the first job to be sent again does not hold back the rest.
    const isJobsQueueEmpty = memoizeAsync(services.clock, () => services.queues.isEmpty('jobs'));
    const steps: Record<string, Promise<unknown>> = {
      'waiting orders': ownershipCheck.then(() =>
        run.forEachRow<OrderRow>('waiting', (order) => handleWaitingOrder(services, order)),
      ),
      'confirmed orders': run.forEachRow<OrderRow>('order', (order) =>
        handleOrderTimeout(services, order, isJobsQueueEmpty),
      ),
      payments: ownershipCheck.then(() => requeueOverdueTasks(run, 'payment')),
      erasures: requeueOverdueTasks(run, 'erasure'),
      deliveries: requeueOverdueTasks(run, 'delivery'),
    };
    await Promise.all(Object.entries(steps).map(([stepName, step]) => run.runStep(stepName, step)));
    await run.runStep('metrics', reportMetrics(services, await areStoresUp));
    publishMetrics(services.deployment, { SweepErrors: run.errorCount, SweepCompleted: 1 });
  };
}
