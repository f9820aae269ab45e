import * as z from 'zod/mini';
import { getLedgerPartition, rowKeys } from '../../contract/table.ts';
import type { ReplyOf } from '../../contract/types/api.ts';
import type { AuditDifference } from '../../contract/types/credits.ts';
import { createCursorError, decodeCursor, encodeCursor } from '../aws/cursor.ts';
import { listRows, readPastIndexLag } from '../aws/listing.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { getGrants } from '../model/account.ts';
import { getChargeId, getStatementPartition, type LedgerRow, type NumberedLedgerRow } from '../model/ledger.ts';
import { getOwnerPartition, type OrderRow, stages } from '../model/order.ts';
import { wasConfirmed } from '../model/order-status.ts';
import type { Services } from '../services.ts';
import { digestGrants, type LedgerState, listAccountProblems, replayEntry } from './audit-ledger.ts';
import { findEntryProblem, findOrderProblem } from './audit-orders.ts';
import { prepareLedger } from './ledger.ts';

type AuditPage = ReplyOf<'auditAccount'>;

const PAGE_ROWS = 200;

const ledgerState = z.object({
  sequence: z.int(),
  balance: z.int(),
  grants: z.array(z.object({ amount: z.int(), expiresAt: z.int() })),
});

const accountSummary = z.object({ sequence: z.int(), balance: z.int(), grantsDigest: z.string() });

/** `expected` is the account at the first page. `replayed` is absent once the ledger is done and the orders follow. */
const auditState = z.object({
  expected: accountSummary,
  replayed: z.optional(ledgerState),
  cursor: z.optional(z.string()),
});
type AuditState = z.infer<typeof auditState>;

interface StepResult {
  items: AuditDifference[];
  checked: number;
  next?: AuditState;
}

function parseState(cursor: string): AuditState {
  try {
    return auditState.parse(JSON.parse(decodeCursor(cursor, /^/) ?? ''));
  } catch {
    throw createCursorError();
  }
}

async function startAudit(services: Services, accountId: string): Promise<AuditState> {
  const account = await prepareLedger(services, accountId);
  const expected = {
    sequence: account.ledgerEntries,
    balance: account.balance,
    grantsDigest: digestGrants(getGrants(account)),
  };
  return { expected, replayed: { sequence: 0, balance: 0, grants: [] } };
}

async function findUncountedEntries({ table }: Services, accountId: string): Promise<string[]> {
  const { items } = await listRows<LedgerRow>(table, { index: 'byOwner', partitions: [getLedgerPartition(accountId)] });
  return items.map(({ id }) => `the ledger has an entry ${id} that the account does not count`);
}

async function auditEntries(
  services: Services,
  accountId: string,
  state: AuditState,
  start: LedgerState,
): Promise<StepResult> {
  const { table } = services;
  const { expected } = state;
  const query = {
    partitions: [getStatementPartition(accountId)],
    oldestFirst: true,
    limit: PAGE_ROWS,
    cursor: state.cursor,
  };
  const page = await listRows<NumberedLedgerRow>(table, { ...query, index: 'byOwner' });
  const entries = page.items.filter(({ sequence }) => sequence <= expected.sequence);
  const orders = await table.getMany<OrderRow>(
    entries.flatMap(({ orderId }) => (orderId ? [rowKeys.order(orderId)] : [])),
  );
  const items: AuditDifference[] = [];
  let replayed = start;
  for (const entry of entries) {
    const { orderId } = entry;
    const result = replayEntry(replayed, entry);
    replayed = result.state;
    items.push(...result.problems.map((problem) => ({ problem })));
    const problem = orderId && findEntryProblem(entry, orders.shift(), accountId, result.paidFrom);
    if (problem) items.push({ orderId, problem });
  }
  const checked = entries.length;
  if (page.cursor && checked === page.items.length)
    return { items, checked, next: { expected, replayed, cursor: page.cursor } };
  const problems = [...listAccountProblems(replayed, expected), ...(await findUncountedEntries(services, accountId))];
  return { items: [...items, ...problems.map((problem) => ({ problem }))], checked, next: { expected } };
}

async function auditOrders(
  services: Services,
  accountId: string,
  { expected, cursor }: AuditState,
): Promise<StepResult> {
  const { table } = services;
  const partitions = stages.map((stage) => getOwnerPartition(accountId, stage));
  const page = await listRows<OrderRow>(table, { index: 'byOwner', partitions, limit: PAGE_ROWS, cursor });
  const orders = page.items.filter(wasConfirmed);
  const charges = await table.getMany<LedgerRow>(
    orders.map(({ id }) => rowKeys.ledgerEntry(accountId, getChargeId(id))),
  );
  const items = await mapConcurrently([...orders.entries()], async ([index, order]) => {
    const problem = await findOrderProblem(services, order, charges[index]);
    return problem ? [{ orderId: order.id, problem }] : [];
  });
  return {
    items: items.flat(),
    checked: page.items.length,
    next: page.cursor ? { expected, cursor: page.cursor } : undefined,
  };
}

/**
 * One page of an audit. It replays the ledger up to the account's state at the first page, so later entries do not
 * disturb it, and then checks each order against the ledger.
 */
export async function auditAccount(services: Services, accountId: string, cursor?: string): Promise<AuditPage> {
  const state = cursor ? parseState(cursor) : await startAudit(services, accountId);
  const runStep = (): Promise<StepResult> =>
    state.replayed ? auditEntries(services, accountId, state, state.replayed) : auditOrders(services, accountId, state);
  // A difference counts only if it persists: the index lags, and a transaction's rows appear one at a time.
  const { items, checked, next } = await readPastIndexLag(
    services.clock,
    runStep,
    (result) => result.items.length === 0,
  );
  return { items, checked, sequence: state.expected.sequence, cursor: next && encodeCursor(JSON.stringify(next)) };
}
