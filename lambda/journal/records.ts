import type { KeyRow } from '../../contract/api-keys.ts';
import { type RowKey, rowKeys } from '../../contract/table.ts';
import { getPendingAttributes } from '../credits/pending-entries.ts';
import type { IdempotencyRow } from '../idempotency/idempotency.ts';
import { isDefined } from '../lib/arrays.ts';
import { SECOND_MS } from '../lib/clock.ts';
import type { AccountRow } from '../model/account.ts';
import { getNoteKey, getOrderTextKey } from '../model/journal-keys.ts';
import type { LedgerEntryInput, LedgerPosition, LedgerRow } from '../model/ledger.ts';
import type { OrderRow } from '../model/order.ts';
import { getOrderText } from '../model/order-state.ts';
import type { Change, PendingChange } from '../model/pending-change.ts';
import type { TextScope } from '../model/purge-task.ts';
import type { Services } from '../services.ts';

export type JournalEntry = Omit<LedgerEntryInput, 'note'> & LedgerPosition & { createdAt: number; hasNote?: boolean };

export type JournalRequest = Omit<IdempotencyRow, keyof RowKey> & { digest: string };

/** One transaction, with no text from users. */
export interface JournalRecord extends Omit<Change, 'entryIds' | 'idempotencyDigests'> {
  at: number;
  entries?: JournalEntry[];
  requests?: JournalRequest[];
}

export interface Segment {
  deployment: string;
  records: JournalRecord[];
}

/** Written once the journal holds everything that its table held when it began. */
export interface Header {
  deployment: string;
  createdAt: number;
  predecessorIds: string[];
}

export interface Note {
  text: string;
}

/** Text that a record refers to, the row that it was read from, and the purge that would erase it. */
export interface TextObject {
  key: string;
  body: object;
  source: RowKey;
  changedAt: number;
  scope?: TextScope;
}

export interface ResolvedChanges {
  records: JournalRecord[];
  texts: TextObject[];
  /** As they are now, which may be later than their records. */
  orders: OrderRow[];
}

type GetRow = <Row extends RowKey>(key: RowKey) => Row | undefined;

async function loadRows({ table }: Services, keys: RowKey[]): Promise<GetRow> {
  const rows = new Map((await table.getMany(keys)).filter(isDefined).map((row) => [`${row.pk}\n${row.sk}`, row]));
  return <Row extends RowKey>({ pk, sk }: RowKey): Row | undefined => rows.get(`${pk}\n${sk}`) as Row | undefined;
}

const listEntryKeys = ({ accountId = '', entryIds = [] }: Change): RowKey[] =>
  entryIds.map((id) => rowKeys.ledgerEntry(accountId, id));

function listRowKeys(change: Change): RowKey[] {
  const { order, key, idempotencyDigests = [] } = change;
  return [
    ...listEntryKeys(change),
    ...idempotencyDigests.map(rowKeys.idempotency),
    ...[order && rowKeys.order(order.id), key?.hasLabel ? rowKeys.key(key.id) : undefined].filter(isDefined),
  ];
}

/** The position of a concurrent posting's entry is first in the account row, and is removed once the entry has it. */
async function readEntries(services: Services, changes: Change[], getRow: GetRow): Promise<GetRow> {
  const unnumbered = changes.filter((change) => listEntryKeys(change).some((key) => !getRow<LedgerRow>(key)?.sequence));
  const getAccount = await loadRows(
    services,
    unnumbered.map(({ accountId = '' }) => rowKeys.account(accountId)),
  );
  const getLaterRow = await loadRows(services, unnumbered.flatMap(listEntryKeys));
  const numbered = new Map<RowKey, LedgerRow>();
  for (const change of unnumbered) {
    const account = getAccount<AccountRow & Record<string, number>>(rowKeys.account(change.accountId ?? ''));
    for (const row of listEntryKeys(change)
      .map(getLaterRow<LedgerRow>)
      .filter(isDefined)) {
      const { sequence, balanceAfter } = getPendingAttributes(row.id);
      numbered.set(row, { sequence: account?.[sequence], balanceAfter: account?.[balanceAfter], ...row });
    }
  }
  return <Row extends RowKey>(key: RowKey): Row | undefined => {
    const later = getLaterRow(key);
    return (later ? numbered.get(later) : getRow(key)) as Row | undefined;
  };
}

/** A transaction's rows become readable one at a time. After this long, a row was lost, as a table backup may lose it. */
const MAX_ROW_DELAY_MS = 60 * SECOND_MS;

function toJournalEntry(key: RowKey, row: LedgerRow | undefined, ageMs: number): JournalEntry | undefined {
  if (!row?.sequence) {
    if (ageMs > MAX_ROW_DELAY_MS) return undefined;
    throw new Error(`Ledger entry ${key.sk} is not readable with its sequence number yet.`);
  }
  const { pk: _pk, sk: _sk, ownerPk: _ownerPk, listSk: _listSk, note, ...entry } = row;
  return { ...(entry as JournalEntry), hasNote: note !== undefined || undefined };
}

function listNotes(
  journalId: string,
  { accountId }: Change,
  entries: LedgerRow[],
  key: KeyRow | undefined,
): TextObject[] {
  const describeNote = (source: LedgerRow | KeyRow, text?: string, scope?: TextScope): TextObject[] =>
    text === undefined
      ? []
      : [{ key: getNoteKey(journalId, accountId, source), body: { text }, source, changedAt: source.createdAt, scope }];
  return [
    ...entries.flatMap((row) => describeNote(row, row.note, { accountId: accountId ?? '', erasedAt: row.createdAt })),
    ...(key ? describeNote(key, key.label) : []),
  ];
}

function listOrderTexts({ order: state }: Change, order: OrderRow | undefined): TextObject[] {
  if (state?.textId === undefined || !order || order.deletedAt) return [];
  const key = getOrderTextKey(order.id, state.textId);
  return [
    {
      key,
      body: getOrderText(order, state.textId),
      source: order,
      changedAt: state.journalledAt ?? 0,
      scope: { orderId: order.id },
    },
  ];
}

/** Reads the rows that `pendingChanges` name. Text comes from the table as it is now, so erased text stays out. */
export async function resolveChanges(
  services: Services,
  journalId: string,
  pendingChanges: readonly Pick<PendingChange, 'at' | 'change'>[],
): Promise<ResolvedChanges> {
  const changes = pendingChanges.map(({ change }) => change);
  const getRow = await readEntries(services, changes, await loadRows(services, changes.flatMap(listRowKeys)));
  const resolved = pendingChanges.map(({ at, change }) => {
    const { entryIds: _entryIds, idempotencyDigests = [], ...states } = change;
    const entryKeys = listEntryKeys(change);
    const entries = entryKeys
      .map((key) => toJournalEntry(key, getRow<LedgerRow>(key), services.clock.now() - at))
      .filter(isDefined);
    const requests = idempotencyDigests.flatMap((digest) => {
      const row = getRow<IdempotencyRow>(rowKeys.idempotency(digest));
      return row ? [{ digest, requestDigest: row.requestDigest, outcome: row.outcome, createdAt: row.createdAt }] : [];
    });
    const order = change.order && getRow<OrderRow>(rowKeys.order(change.order.id));
    const key = change.key && getRow<KeyRow>(rowKeys.key(change.key.id));
    const notes = listNotes(journalId, change, entryKeys.map(getRow<LedgerRow>).filter(isDefined), key);
    const record: JournalRecord = {
      at,
      ...states,
      ...(entries.length > 0 && { entries }),
      ...(requests.length > 0 && { requests }),
    };
    return { record, order, texts: [...notes, ...listOrderTexts(change, order)] };
  });
  return {
    records: resolved.map(({ record }) => record),
    texts: [...new Map(resolved.flatMap(({ texts }) => texts).map((text) => [text.key, text])).values()],
    orders: [...new Set(resolved.map(({ order }) => order).filter(isDefined))],
  };
}
