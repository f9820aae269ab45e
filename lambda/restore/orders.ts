import { rowKeys } from '../../contract/table.ts';
import { IS_NEW, type Write } from '../aws/expressions.ts';
import { readRefunds } from '../credits/audit-orders.ts';
import { buildAccountWrites } from '../credits/posting.ts';
import { isDefined, sum } from '../lib/arrays.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import type { AccountRow } from '../model/account.ts';
import { buildInspectionWrites } from '../model/inspection.ts';
import { getOrderTextKey } from '../model/journal-keys.ts';
import { getChargeId } from '../model/ledger.ts';
import { addIndexKeys, type OrderRow, scheduleResend } from '../model/order.ts';
import { readFileRows } from '../model/order-queries.ts';
import { ERASED_TEXT, getTextId, type OrderState, type OrderText } from '../model/order-state.ts';
import { wasConfirmed } from '../model/order-status.ts';
import { buildOutboxRow } from '../model/outbox.ts';
import { buildQueueWrites } from '../model/payment-queue.ts';
import { getChangeTime } from '../model/pending-change.ts';
import { getRefunded } from '../model/pricing.ts';
import { buildPurgeTask, buildTextPurgeTask } from '../model/purge-task.ts';
import { buildReferenceWrites } from '../model/reference.ts';
import { cancelJob } from '../orders/close.ts';
import { REDACTED_FIELDS } from '../orders/erase-account.ts';
import { getUsageDelta } from '../orders/usage.ts';
import { purgeIfDeleted } from '../purge/orphaned-objects.ts';
import type { Services } from '../services.ts';
import { enqueueTasks } from '../tasks/task.ts';
import { type RestoreContext, readText, wasErased } from './context.ts';
import { removeForeignFiles, restoreFiles } from './files.ts';
import { hasDiverged, isJournalAhead, mergeTombstones } from './merge-order.ts';

const buildOrderRow = ({ textId: _textId, ...state }: OrderState): OrderRow => ({
  ...rowKeys.order(state.id),
  ...{ lookAt: 0, droppedResults: 0, lastResult: 0 },
  ...state,
});

/** The ledger entry that must have been restored for `state` to be true. */
const getRequiredEntryId = ({ id, confirmedAt, lastRefundId }: OrderState): string | undefined =>
  confirmedAt === undefined ? undefined : (lastRefundId ?? getChargeId(id));

/** A job gets its whole time again. One whose files are gone is due at once, so that the sweep refunds it. */
function restartJob(services: Services, order: OrderRow): OrderRow {
  const { confirmedAt = 0, deadlineAt = confirmedAt, purgedAt } = order;
  const restarted = {
    ...order,
    version: order.version + 1,
    deadlineAt: services.clock.now() + (purgedAt ? 0 : deadlineAt - confirmedAt),
  };
  return scheduleResend(services, restarted);
}

/** The ledger now holds the refunds of both the journal and the table. */
async function addRefunds(services: Services, order: OrderRow, stored: OrderRow): Promise<OrderRow> {
  if (order === stored || !wasConfirmed(order) || getRefunded(order) + getRefunded(stored) === 0) return order;
  const refunds = (await readRefunds(services, order)).sort((a, b) => a.createdAt - b.createdAt);
  return { ...order, refunded: sum(refunds.map(({ amount }) => amount)), lastRefundId: refunds.at(-1)?.id };
}

async function commitRestoredOrder(
  services: Services,
  stored: OrderRow | undefined,
  restored: OrderRow,
  isNewJob: boolean,
): Promise<boolean> {
  const stamp = stored && {
    version: Math.max(stored.version, restored.version) + 1,
    journalledAt: getChangeTime(services, Math.max(stored.journalledAt ?? 0, restored.journalledAt ?? 0)),
  };
  const order = addIndexKeys({ ...restored, ...stamp });
  // The lost deployment may not have finished its purges. Their later passes are due only if they are recent.
  const purges = [
    ...(order.purgedAt && !stored?.purgedAt
      ? [{ ...buildPurgeTask(services, order.id), createdAt: order.purgedAt }]
      : []),
    ...(order.deletedAt ? [buildTextPurgeTask(services, { orderId: order.id })] : []),
  ];
  const events = isNewJob && !order.purgedAt ? [buildOutboxRow(services, 'order.confirmed', order)] : [];
  const writes: Write[] = [
    { put: order, when: stored ? { version: stored.version } : IS_NEW },
    ...buildAccountWrites(order.accountId, { counters: getUsageDelta(stored, order) }),
    ...buildQueueWrites(stored, order),
    ...buildInspectionWrites(stored, order),
    ...buildReferenceWrites(stored, order),
    ...[...purges, ...events].map((put) => ({ put })),
  ];
  if (!(await services.table.write(...writes))) return false;
  await Promise.all([enqueueTasks(services, 'replication', purges), enqueueTasks(services, 'events', events)]);
  return true;
}

function reportDivergence({ reportProblem }: RestoreContext, stored: OrderRow, state: OrderState): void {
  const problem = state.deletedAt
    ? 'the order was deleted in the journal, and confirmed or ended again here; it is deleted, and refunded if it was running'
    : `the order is ${state.status} in the journal, but has since become ${stored.status} here, which is kept`;
  reportProblem({ type: 'conflict', accountId: stored.accountId, orderId: stored.id, problem });
}

/** A gap in the ledger may rule out the newest states, but never undoes a deletion. */
function selectState(states: OrderState[], hasEntries: boolean[], isKnown: boolean): OrderState | undefined {
  const [newest] = states;
  if (newest?.deletedAt && (isKnown || hasEntries.includes(true))) return newest;
  return states.find((state, index) => !getRequiredEntryId(state) || hasEntries[index]);
}

interface Sides {
  stored?: OrderRow;
  state: OrderState;
  newest: OrderState;
  account?: AccountRow;
}

async function mergeOrder(context: RestoreContext, { stored, state, newest, account }: Sides): Promise<OrderRow> {
  const base = stored && !isJournalAhead(stored, state) ? stored : buildOrderRow(state);
  const isErased = wasErased(account, state.createdAt);
  // A running job is newer than any purge of the journal's.
  const tombstones =
    base.status === 'PROCESSING'
      ? mergeTombstones(stored)
      : mergeTombstones(stored, newest, isErased ? { deletedAt: account?.erasedAt } : undefined);
  const merged = { ...(stored ? await addRefunds(context.services, base, stored) : base), ...tombstones };
  if (merged.deletedAt) return { ...merged, ...ERASED_TEXT, ...(isErased && REDACTED_FIELDS) };
  // An earlier restore may have found the text damaged.
  const lacksText =
    state.textId !== undefined && merged.endedAt === state.endedAt && getTextId(merged) !== state.textId;
  if (!lacksText || hasDiverged(stored, state)) return merged;
  const { id: orderId, accountId, textId = 'open' } = state;
  return {
    ...merged,
    ...(await readText<OrderText>(context, getOrderTextKey(orderId, textId), { accountId, orderId })),
  };
}

/** Resolves to whether anything has changed. */
async function applyOrder(context: RestoreContext, sides: Sides): Promise<boolean | typeof CONFLICT> {
  const { services } = context;
  const { stored, state } = sides;
  const order = await mergeOrder(context, sides);
  const isAhead = isJournalAhead(stored, state);
  const storedRows = stored && !order.purgedAt ? await readFileRows(services, order.id) : [];
  // Before the order, so that its files can be downloaded as soon as it is visible.
  const fileCount = await restoreFiles(context, order, storedRows);
  if (stored && fileCount > 0) await purgeIfDeleted(services, order.id);
  if (!isAhead && JSON.stringify(order) === JSON.stringify(stored)) return fileCount > 0;
  if (isAhead) await removeForeignFiles(services, order, storedRows);
  const isNewJob = isAhead && order.status === 'PROCESSING';
  if (!(await commitRestoredOrder(services, stored, isNewJob ? restartJob(services, order) : order, isNewJob)))
    return CONFLICT;
  return stored !== undefined || !order.deletedAt;
}

/** `states` are all that the journal has of one order, newest first. */
export async function restoreOrder(context: RestoreContext, states: OrderState[]): Promise<void> {
  const { table, clock } = context.services;
  const newest = states[0] as OrderState;
  const { id, accountId } = newest;
  const entryKeys = states.map((state) => rowKeys.ledgerEntry(accountId, getRequiredEntryId(state) ?? getChargeId(id)));
  const hasChanged = await retryOnConflict(clock, async () => {
    const rows = await table.getMany([rowKeys.order(id), rowKeys.account(accountId), ...entryKeys]);
    const [stored, account, ...entries] = rows as [OrderRow?, AccountRow?, ...(object | undefined)[]];
    if (stored && hasDiverged(stored, newest)) {
      reportDivergence(context, stored, newest);
      // Its files are gone, and only an ended order can be deleted. The retry reads the cancelled one.
      if (newest.deletedAt && stored.status === 'PROCESSING') {
        await cancelJob(context.services, stored);
        return CONFLICT;
      }
    }
    const state = selectState(states, entries.map(isDefined), stored !== undefined);
    return state ? applyOrder(context, { stored, state, newest, account }) : false;
  });
  if (hasChanged) context.countRestored('orders');
}
