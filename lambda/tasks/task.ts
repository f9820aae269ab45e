import type { RowKey } from '../../contract/table.ts';
import type { QueueName } from '../../contract/topology.ts';
import type { Condition } from '../aws/expressions.ts';
import { runBestEffort, type Services } from '../services.ts';
import { buildDueKeys, type DueKeys, getGraceMs, type TaskType } from './due.ts';

/** A row that a queue message references. */
export interface QueuedRow extends RowKey, DueKeys {
  /** Incremented whenever a new message is sent, which invalidates earlier messages. */
  generation: number;
  nextRetryAt?: number;
}

/** A row that records pending work. */
export interface Task extends QueuedRow {
  id: string;
  attempts: number;
}

/** A purge or a manifest write. It is retried without limit, so its alarm is based on `failingSince`. */
export interface MaintenanceTask extends Task {
  failingSince?: number;
}

export type TaskMessage = Pick<Task, 'pk' | 'sk' | 'generation'>;

/** The due keys of a task whose message should be delivered at `deliveryAt`. */
export function buildTimeoutKeys(
  services: Services,
  type: TaskType,
  id: string,
  deliveryAt: number = services.clock.now(),
): DueKeys {
  return buildDueKeys(type, id, deliveryAt + getGraceMs(services.settings));
}

export function buildTaskFields(services: Services, type: TaskType, id: string): Omit<Task, 'pk' | 'sk'> {
  return { id, generation: 1, attempts: 0, ...buildTimeoutKeys(services, type, id) };
}

/** Under this condition, only one of two invocations that received duplicate messages can record an outcome. */
export function buildTaskVersionCondition({ generation, attempts, duePk }: Task): Condition {
  return { generation, attempts, duePk };
}

export function enqueueTasks(
  services: Services,
  queue: QueueName,
  tasks: readonly (QueuedRow & { webhookId?: string })[],
): Promise<void> {
  const messages = tasks.map(({ pk, sk, generation, webhookId }) => ({
    body: { pk, sk, generation },
    group: webhookId,
  }));
  return runBestEffort(services, `send to the ${queue} queue`, services.queues.send(queue, messages));
}

export function parseTaskMessage(body: string): TaskMessage | undefined {
  const isKeyPart = (part: unknown): boolean => typeof part === 'string' && /^[\w#]{1,200}$/.test(part);
  try {
    const { pk, sk, generation } = JSON.parse(body);
    return isKeyPart(pk) && isKeyPart(sk) && Number.isInteger(generation) ? { pk, sk, generation } : undefined;
  } catch {
    return undefined;
  }
}

/** Returns `row` unless the message is stale or the task has finished. */
export function selectCurrentTask<Row extends QueuedRow>(message: TaskMessage, row: Row | undefined): Row | undefined {
  return row?.duePk && row.generation === message.generation ? row : undefined;
}

/** `done`: the message is deleted, even if the row remains due. `retry`: the message is redelivered at `retryAt`. */
export type TaskResult = { status: 'done' } | { status: 'retry'; retryAt: number };

export const DONE: TaskResult = { status: 'done' };
