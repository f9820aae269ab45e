import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import type { QueueName } from '../../contract/topology.ts';
import { numberPendingEntries } from '../credits/pending-entries.ts';
import { dispatchEvent } from '../events/dispatch.ts';
import { attemptDelivery } from '../events/webhook-delivery.ts';
import { readAccount } from '../model/account.ts';
import type { OutboxRow } from '../model/outbox.ts';
import { type DeliverQueueRow, type DeliverQueueTask, tagDeliverTask } from '../model/task-types.ts';
import { runErasureTask } from '../orders/erase-account.ts';
import { runPaymentTask } from '../orders/payments.ts';
import { endBackoff } from '../orders/requeue.ts';
import type { Services } from '../services.ts';
import { runBestEffort } from '../services.ts';
import { consumeBatch } from '../tasks/consume.ts';
import type { TaskResult } from '../tasks/task.ts';

const QUEUE_NAMES: Record<DeliverQueueTask['type'], QueueName> = {
  outbox: 'events',
  payment: 'events',
  erasure: 'events',
  backoff: 'events',
  delivery: 'webhooks',
};

async function runOutboxTask(services: Services, row: OutboxRow): Promise<TaskResult> {
  const result = await dispatchEvent(services, row);
  if (!row.pendingEntryId) return result;
  const { accountId } = row.event.data;
  // Reading the ledger also numbers pending entries, so this only keeps the account row small.
  const numbering = readAccount(services, accountId).then((account) =>
    numberPendingEntries(services, account, row.pendingEntryId),
  );
  await runBestEffort(services, 'number a ledger entry', numbering);
  return result;
}

function runTask(services: Services, { type, row }: DeliverQueueTask): Promise<TaskResult> {
  switch (type) {
    case 'outbox':
      return runOutboxTask(services, row);
    case 'payment':
      return runPaymentTask(services, row);
    case 'erasure':
      return runErasureTask(services, row);
    case 'backoff':
      return endBackoff(services, row);
    case 'delivery':
      return attemptDelivery(services, row);
  }
}

/** Serves two queues, so that jobs and payments never wait behind a slow endpoint. */
export function createDeliverHandler(services: Services): (event: SQSEvent) => Promise<SQSBatchResponse> {
  return (event) =>
    consumeBatch<DeliverQueueRow>(
      services,
      event,
      (row) => QUEUE_NAMES[tagDeliverTask(row).type],
      (row) => runTask(services, tagDeliverTask(row)),
    );
}
