import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { MAX_RECEIVE_COUNT, type QueueName } from '../../contract/topology.ts';
import { isDefined } from '../lib/arrays.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { toErrorInfo } from '../lib/errors.ts';
import { runBestEffort, type Services } from '../services.ts';
import { parseTaskMessage, type QueuedRow, selectCurrentTask, type TaskResult } from './task.ts';

export type TaskRunner<Row extends QueuedRow> = (task: Row) => Promise<TaskResult>;

/**
 * From this receive count a message is deleted before it is dead-lettered. Its row is due, so `sweep` sends a new one.
 */
const DROP_AT_RECEIVE_COUNT = MAX_RECEIVE_COUNT - 10;
const ERROR_RETRY_DELAY_MS = 5 * SECOND_MS;

async function runTaskIfDue<Row extends QueuedRow>(
  services: Services,
  task: Row,
  runTask: TaskRunner<Row>,
): Promise<TaskResult> {
  const { nextRetryAt = 0 } = task;
  if (nextRetryAt > services.clock.now()) return { status: 'retry', retryAt: nextRetryAt };
  return runTask(task).catch((error: unknown) => {
    services.log.error('A task failed', { pk: task.pk, sk: task.sk, cause: toErrorInfo(error) });
    return { status: 'retry', retryAt: services.clock.now() + ERROR_RETRY_DELAY_MS };
  });
}

/** Resolves to false if the message should be deleted instead. */
export async function delayRedelivery(
  services: Services,
  queue: QueueName,
  record: SQSRecord,
  retryAt: number,
): Promise<boolean> {
  if (Number(record.attributes.ApproximateReceiveCount) >= DROP_AT_RECEIVE_COUNT) return false;
  const seconds = Math.max(0, Math.ceil((retryAt - services.clock.now()) / SECOND_MS));
  await runBestEffort(
    services,
    'schedule a retry',
    services.queues.changeVisibility(queue, record.receiptHandle, seconds),
  );
  return true;
}

/** Runs the tasks of an SQS batch concurrently, and reports those to redeliver as a partial batch failure. */
export async function consumeBatch<Row extends QueuedRow>(
  services: Services,
  event: SQSEvent,
  getQueueName: (task: Row) => QueueName,
  runTask: TaskRunner<Row>,
): Promise<SQSBatchResponse> {
  const received = event.Records.flatMap((record) => {
    const message = parseTaskMessage(record.body);
    if (!message) services.log.warn('Dropped a message that names no task', { messageId: record.messageId });
    return message ? [{ record, message }] : [];
  });
  const rows = await services.table.getMany<Row>(received.map(({ message }) => message));
  const retriedIds = await Promise.all(
    received.map(async ({ record, message }, index) => {
      const task = selectCurrentTask(message, rows[index]);
      if (!task) return undefined;
      const result = await runTaskIfDue(services, task, runTask);
      if (result.status === 'done') return undefined;
      const isRedelivered = await delayRedelivery(services, getQueueName(task), record, result.retryAt);
      return isRedelivered ? record.messageId : undefined;
    }),
  );
  return { batchItemFailures: retriedIds.filter(isDefined).map((itemIdentifier) => ({ itemIdentifier })) };
}
