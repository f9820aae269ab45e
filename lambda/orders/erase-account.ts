import { KEYS_PARTITION, type KeyRow } from '../../contract/api-keys.ts';
import { limits } from '../../contract/limits.ts';
import { getLedgerPartition, rowKeys } from '../../contract/table.ts';
import type { Page } from '../../contract/types/api.ts';
import { greaterThan } from '../aws/expressions.ts';
import { INDEX_LAG_MS, listRows } from '../aws/listing.ts';
import { migrateLedger } from '../credits/ledger-migration.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { ApiError } from '../lib/errors.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import { NOT_ERASED, readAccount } from '../model/account.ts';
import { buildErasureTask, type ErasureTask, erasureSteps } from '../model/erasure-task.ts';
import type { LedgerRow } from '../model/ledger.ts';
import { getOwnerPartition, listStages, type OrderRow, type Stage, stages } from '../model/order.ts';
import { buildAccountChange, writeChange } from '../model/pending-change.ts';
import { buildTextPurgeTask } from '../model/purge-task.ts';
import { runBestEffort, type Services } from '../services.ts';
import { buildTaskVersionCondition, buildTimeoutKeys, DONE, enqueueTasks, type TaskResult } from '../tasks/task.ts';
import { buildTombstone } from './close.ts';
import { commitOrder } from './commit.ts';

const RESTART: unique symbol = Symbol('restart');

/**
 * Resolves to the cursor from which to continue, which may be empty, to `undefined` if the step is done, or to
 * `RESTART` if an earlier step missed an order.
 */
type ErasureStep = (services: Services, task: ErasureTask) => Promise<string | undefined | typeof RESTART>;

const PAGE_ROWS = 100;
/** Of one run. Each leaves margin within its function's timeout. */
const REQUEST_BUDGET_MS = 3 * SECOND_MS;
const TASK_BUDGET_MS = 10 * SECOND_MS;

/** What an erasure removes from a deleted order, beyond what a deletion does. The audit needs its amounts. */
export const REDACTED_FIELDS: Partial<OrderRow> = {
  ...{ kind: '', requestDigest: '', totalBytes: 0, missingSlots: [] },
  ...{ units: undefined, usedUnits: undefined, priceList: undefined, priceBaseline: undefined },
  ...{ inspection: undefined, maxPrice: undefined, acceptedPrice: undefined },
};

function listOrderRows(
  { table }: Services,
  accountId: string,
  stageList: readonly Stage[],
  cursor?: string,
): Promise<Page<OrderRow>> {
  const partitions = stageList.map((stage) => getOwnerPartition(accountId, stage));
  return listRows<OrderRow>(table, { index: 'byOwner', partitions, limit: PAGE_ROWS, cursor: cursor || undefined });
}

/** Asked after listing, so that a stalled duplicate run cannot delete what a reopened account has created since. */
async function isErasing(services: Services, accountId: string): Promise<boolean> {
  return (await readAccount(services, accountId)).erasure === 'running';
}

/** Needs no cursor, because a deleted order leaves the partitions that are read. */
const deleteOrders: ErasureStep = async (services, { accountId }) => {
  const endedOrWaiting = stages.filter((stage) => stage !== 'DELETED' && !listStages('PROCESSING').includes(stage));
  const { items, cursor } = await listOrderRows(services, accountId, endedOrWaiting);
  if (!(await isErasing(services, accountId))) return undefined;
  // The index still lists orders that have been deleted.
  if (items.length === 0 && cursor) await services.clock.sleep(INDEX_LAG_MS / 10);
  const { waiting = [], ended = [] } = Object.groupBy(items, ({ status }) =>
    status === 'WAITING' ? 'waiting' : 'ended',
  );
  const deleteOne = (order: OrderRow): Promise<unknown> =>
    commitOrder(services, order, { ...buildTombstone(services, order), ...REDACTED_FIELDS });
  await mapConcurrently(ended, deleteOne);
  // Sequential, because each of these writes the account.
  await mapConcurrently(waiting, deleteOne, 1);
  return items.length > 0 || cursor ? '' : undefined;
};

/** For orders that were deleted before the erasure. */
const redactTombstones: ErasureStep = async (services, { accountId, cursor }) => {
  const page = await listOrderRows(services, accountId, ['DELETED'], cursor);
  await mapConcurrently(
    page.items.filter(({ kind }) => kind),
    (order) => services.table.write({ update: order, set: REDACTED_FIELDS }),
  );
  return page.cursor;
};

const redactLedger: ErasureStep = async (services, { accountId, cursor }) => {
  const { table, clock } = services;
  // The migration would otherwise add each charge's kind afterwards.
  if (!cursor && !(await migrateLedger(services, accountId, clock.now()))) return '';
  const where = { pk: getLedgerPartition(accountId), ...(cursor && { sk: greaterThan(cursor) }) };
  const { rows, next } = await table.query<LedgerRow>({ where, limit: PAGE_ROWS });
  // The index may lag for any time, but the ledger is read consistently and names every confirmed order.
  const orders = await table.getMany<OrderRow>(
    rows.flatMap(({ type, orderId }) => (type === 'charge' && orderId ? [rowKeys.order(orderId)] : [])),
  );
  if (orders.some((order) => order && !order.deletedAt)) return RESTART;
  const set = { note: undefined, kind: undefined, units: undefined };
  const described = rows.filter(({ note, kind, units }) => (note ?? kind ?? units) !== undefined);
  await mapConcurrently(described, (row) => table.write({ update: row, set }));
  return next && rows.at(-1)?.sk;
};

/** The keys have been invalid since the request. This removes their labels. */
const deleteKeys: ErasureStep = async (services, { accountId, cursor }) => {
  const { table } = services;
  const query = { partitions: [KEYS_PARTITION], limit: limits.pageItems, cursor: cursor || undefined };
  const page = await listRows<KeyRow>(table, { ...query, index: 'byOwner' });
  if (!(await isErasing(services, accountId))) return undefined;
  await mapConcurrently(
    page.items.filter((key) => key.accountId === accountId),
    (key) => table.write({ remove: key }),
  );
  return page.cursor;
};

const STEPS: Record<ErasureTask['step'], ErasureStep> = {
  orders: deleteOrders,
  tombstones: redactTombstones,
  ledger: redactLedger,
  keys: deleteKeys,
};

async function findRunningJob(services: Services, accountId: string): Promise<OrderRow | undefined> {
  return (await listOrderRows(services, accountId, listStages('PROCESSING'))).items[0];
}

/** The task starts over when the sweep next finds it due. */
async function restartErasure({ table }: Services, task: ErasureTask): Promise<void> {
  await table.write({
    update: task,
    set: { step: 'orders', cursor: undefined },
    when: buildTaskVersionCondition(task),
  });
}

/** Restarts instead if the index showed an order or a job too late. */
async function finishErasure(services: Services, task: ErasureTask): Promise<void> {
  const when = buildTaskVersionCondition(task);
  const { items } = await listOrderRows(
    services,
    task.accountId,
    stages.filter((stage) => stage !== 'DELETED'),
  );
  const account = await readAccount(services, task.accountId);
  const { change, update } = buildAccountChange(
    services,
    account,
    { erasure: 'done' },
    { erasure: 'running', openOrders: 0 },
  );
  const purge = buildTextPurgeTask(services, { accountId: account.id, erasedAt: account.erasedAt ?? 0 });
  if (items.length === 0 && (await writeChange(services, change, [update, { put: purge }, { remove: task, when }]))) {
    return enqueueTasks(services, 'replication', [purge]);
  }
  await restartErasure(services, task);
}

/** Every step is idempotent, so a crash or a duplicate run repeats at most one page. */
export async function runErasureTask(
  services: Services,
  stored: ErasureTask,
  budgetMs = TASK_BUDGET_MS,
): Promise<TaskResult> {
  const { table, clock } = services;
  const deadline = clock.now() + budgetMs;
  let task = stored;
  while (clock.now() < deadline) {
    const cursor = await STEPS[task.step](services, task);
    if (cursor === RESTART) {
      await restartErasure(services, task);
      return DONE;
    }
    const step = cursor === undefined ? erasureSteps[erasureSteps.indexOf(task.step) + 1] : task.step;
    if (!step) {
      await finishErasure(services, task);
      return DONE;
    }
    const set = { step, cursor, ...buildTimeoutKeys(services, 'erasure', task.id) };
    if (!(await table.write({ update: task, set, when: buildTaskVersionCondition(task) }))) return DONE;
    task = { ...task, ...set };
  }
  return { status: 'retry', retryAt: clock.now() };
}

/** Stops the account at once. A small one is erased before this resolves, and a large one by its task. */
export async function eraseAccount(
  services: Services,
  accountId: string,
  idempotency: Idempotency,
): Promise<undefined> {
  const task = await retryOnConflict(services.clock, async () => {
    const account = await readAccount(services, accountId);
    if (account.erasure) return undefined;
    // The index may not show a job that has just been confirmed.
    const indexedAt = (account.lastEntryAt ?? 0) + INDEX_LAG_MS;
    if (indexedAt > services.clock.now()) await services.clock.sleep(indexedAt - services.clock.now());
    const job = await findRunningJob(services, accountId);
    if (job)
      throw new ApiError('wrong_state', `Account ${accountId} cannot be erased while order ${job.id} is PROCESSING.`);
    const set = { erasure: 'running' as const, erasedAt: services.clock.now(), privileged: false };
    // Every confirm adds a ledger entry, so this refuses a job that started after the check.
    const when = { ledgerEntries: account.ledgerEntries, ...NOT_ERASED };
    const put = buildErasureTask(services, accountId);
    const { change, update } = buildAccountChange(services, account, set, when);
    return (await writeChange(services, change, [update, { put }], { idempotency })) ? put : CONFLICT;
  });
  if (!task) return;
  const result = await runBestEffort(services, 'erase an account', runErasureTask(services, task, REQUEST_BUDGET_MS));
  if (result?.status !== 'done') await enqueueTasks(services, 'events', [task]);
}
