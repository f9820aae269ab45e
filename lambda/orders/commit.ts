import type { EventType } from '../../contract/types/events.ts';
import { type Condition, IS_NEW, type Write } from '../aws/expressions.ts';
import { buildAccountWrites, type Posting } from '../credits/posting.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { CONFLICT } from '../lib/retry.ts';
import type { FileRow } from '../model/file.ts';
import { listFileIds } from '../model/file-ids.ts';
import { buildInspectionWrites } from '../model/inspection.ts';
import { addIndexKeys, getTermsVersion, isQueuedForPayment, type OrderRow } from '../model/order.ts';
import { getOrderState, getTextId, isJournalledChange } from '../model/order-state.ts';
import { assertTransition, wasConfirmed } from '../model/order-status.ts';
import { buildOutboxRow } from '../model/outbox.ts';
import { buildQueueWrites } from '../model/payment-queue.ts';
import { buildPaymentTask } from '../model/payment-task.ts';
import { buildPendingChange, type Change, getChangeTime, requestJournalFlush } from '../model/pending-change.ts';
import { getWaiverLimit } from '../model/pricing.ts';
import { buildPurgeTask, buildTextPurgeTask, type PurgeTask, type TextPurgeTask } from '../model/purge-task.ts';
import { buildReferenceWrites } from '../model/reference.ts';
import type { Services } from '../services.ts';
import { enqueueTasks } from '../tasks/task.ts';
import { FILE_ROWS_PER_TRANSACTION, writeFileRows } from './file-rows.ts';
import { getUsageDelta } from './usage.ts';

export interface CommitOptions {
  posting?: Posting;
  /** The condition on the account row under which the change is valid. */
  accountCondition?: Condition;
  event?: EventType;
  newFiles?: readonly FileRow[];
  /** The request that makes this change, and what a repeat of it needs to know. */
  idempotency?: Idempotency;
  outcome?: unknown;
}

/** The row that a commit of `changed` stores. */
export function buildNextVersion(before: OrderRow | undefined, changed: OrderRow): OrderRow {
  const waiverLimit = changed.waiverLimit ?? (before && getWaiverLimit(before));
  return addIndexKeys({
    ...changed,
    version: (before?.version ?? 0) + 1,
    termsVersion: getTermsVersion(changed),
    waiverLimit,
    waived: waiverLimit !== undefined && waiverLimit >= changed.price,
  });
}

function buildPurgeTasks(services: Services, before: OrderRow | undefined, after: OrderRow): PurgeTask[] {
  if (!before || before.purgedAt) return [];
  if (after.purgedAt) return [buildPurgeTask(services, after.id)];
  if (before.droppedResults === after.droppedResults && before.removedInputs === after.removedInputs) return [];
  const listAllFileIds = (order: OrderRow): string[] => [
    ...listFileIds(order, 'inputs'),
    ...listFileIds(order, 'results'),
  ];
  const retained = new Set(listAllFileIds(after));
  const dropped = listAllFileIds(before).filter((fileId) => !retained.has(fileId));
  return dropped.length > 0 ? [buildPurgeTask(services, after.id, dropped)] : [];
}

function buildTextPurgeTasks(services: Services, before: OrderRow | undefined, after: OrderRow): TextPurgeTask[] {
  const mayHaveJournalledText = before && wasConfirmed(before) && getTextId(before) !== undefined;
  return mayHaveJournalledText && after.deletedAt ? [buildTextPurgeTask(services, { orderId: after.id })] : [];
}

/** The record of the create request goes with the charge, so that a repeat after a restore opens no second order. */
function describeChange(after: OrderRow, posting?: Posting): Change {
  const isCharge = after.version === after.confirmedVersion;
  return {
    accountId: after.accountId,
    order: getOrderState(after),
    entryIds: posting?.rows.map(({ id }) => id),
    idempotencyDigests: isCharge && after.idempotencyDigest ? [after.idempotencyDigest] : undefined,
  };
}

/** A refund may pay for the oldest unpaid order, and so may any change of the queue but a payment. */
function needsPaymentTask(before: OrderRow | undefined, after: OrderRow, posting?: Posting): boolean {
  if (posting?.amount) return posting.amount > 0;
  return isQueuedForPayment(after) || (before !== undefined && isQueuedForPayment(before));
}

/**
 * Every change of an order is this one transaction: the order at the version that was read, and all that follows
 * from the change (the account, the ledger, tasks, the journal, the idempotency record). `CONFLICT` means that a condition failed.
 */
export async function commitOrder(
  services: Services,
  before: OrderRow | undefined,
  changed: OrderRow,
  { posting, accountCondition, event, newFiles = [], idempotency, outcome }: CommitOptions = {},
): Promise<OrderRow | typeof CONFLICT> {
  if (before) assertTransition(before, changed);
  const next = buildNextVersion(before, changed);
  const isJournalled = isJournalledChange(before, next);
  const after = isJournalled ? { ...next, journalledAt: getChangeTime(services, next.journalledAt) } : next;
  const pendingChanges = isJournalled
    ? [buildPendingChange(services, describeChange(after, posting), idempotency)]
    : [];
  const accountChange = { posting, counters: getUsageDelta(before, after), when: accountCondition };
  const eventTasks = [
    ...(event ? [{ ...buildOutboxRow(services, event, after), pendingEntryId: posting?.pendingEntryId }] : []),
    ...(needsPaymentTask(before, after, posting) ? [buildPaymentTask(services, after.accountId)] : []),
  ];
  const purges = [...buildPurgeTasks(services, before, after), ...buildTextPurgeTasks(services, before, after)];
  const writes: Write[] = [
    { put: after, when: before ? { version: before.version } : IS_NEW },
    ...buildAccountWrites(after.accountId, accountChange),
    ...[...eventTasks, ...purges, ...pendingChanges, ...newFiles.slice(0, FILE_ROWS_PER_TRANSACTION)].map((put) => ({
      put,
    })),
    ...buildQueueWrites(before, after),
    ...buildInspectionWrites(before, after),
    ...buildReferenceWrites(before, after),
  ];
  if (!(await (idempotency?.write(outcome, ...writes) ?? services.table.write(...writes)))) return CONFLICT;
  await Promise.all([
    enqueueTasks(services, 'events', eventTasks),
    enqueueTasks(services, 'replication', purges),
    isJournalled && requestJournalFlush(services),
  ]);
  await writeFileRows(services, newFiles.slice(FILE_ROWS_PER_TRANSACTION));
  return after;
}
