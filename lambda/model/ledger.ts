import { buildListSortKey, type RowKey } from '../../contract/table.ts';
import type { LedgerEntry } from '../../contract/types/credits.ts';
import type { ListedRow } from '../aws/listing.ts';
import { toIsoString } from '../lib/clock.ts';
import type { Grant } from './grants.ts';

/** The id is derived from the cause, so the ledger can hold an entry only once. */
export interface LedgerEntryInput extends Omit<LedgerEntry, 'sequence' | 'balanceAfter' | 'expiresAt' | 'createdAt'> {
  /** The part of a positive `amount` that expires. */
  grants?: Grant[];
  /** Of an expiry. */
  expiresAt?: number;
  /** Of a manual refund: finds the idempotency record that keeps it from being repeated. */
  idempotencyDigest?: string;
  /** Of a charge that a restore appended after newer entries, so that it spent other grants than its order names. */
  isReordered?: boolean;
}

/** `sequence` and `balanceAfter` are absent in format 1, and briefly after a concurrent posting. */
export interface LedgerRow extends ListedRow, LedgerEntryInput, Partial<LedgerPosition> {
  createdAt: number;
}

export type LedgerPosition = Pick<LedgerEntry, 'sequence' | 'balanceAfter'>;
export type NumberedLedgerRow = LedgerRow & LedgerPosition;

/** Holds the numbered entries. Format 1's are indexed under `getLedgerPartition` until they are numbered. */
export const getStatementPartition = (accountId: string): string => `STATEMENT#${accountId}`;

export const getChargeId = (orderId: string): string => `charge_${orderId}`;

/** Every refund of the order has an id that starts with this one. */
export const getRefundId = (orderId: string): string => `refund_${orderId}`;

/** `createdAt` never decreases along the sequence, so the index is sorted by both. */
export function buildPositionFields(
  accountId: string,
  createdAt: number,
  { sequence, balanceAfter }: LedgerPosition,
): LedgerPosition & Omit<ListedRow, keyof RowKey> & { createdAt: number } {
  const listSk = buildListSortKey(createdAt, String(sequence).padStart(12, '0'));
  return { sequence, balanceAfter, createdAt, ownerPk: getStatementPartition(accountId), listSk };
}

export function toLedgerEntryResponse(row: NumberedLedgerRow): LedgerEntry {
  const { id, sequence, type, amount, balanceAfter, reason, orderId, kind, units, note } = row;
  return {
    ...{ id, sequence, type, amount, balanceAfter, reason, orderId, kind, units, note },
    expiresAt: toIsoString(type === 'grant' ? row.grants?.[0]?.expiresAt : row.expiresAt),
    createdAt: toIsoString(row.createdAt),
  };
}
