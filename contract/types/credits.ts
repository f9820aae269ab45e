export interface ExpiringCredit {
  amount: number;
  expiresAt: string;
}

export interface Account {
  id: string;
  balance: number;
  /** The part of `balance` that expires, soonest first. It is spent in that order. */
  expiringCredits: ExpiringCredit[];
  privileged: boolean;
  /** The number of ledger entries, which is also the latest entry's `sequence`. */
  ledgerEntries: number;
  openOrders: number;
  openBytes: number;
  createdAt: string;
  /** Present from an erasure until the account is opened again. */
  erasure?: 'running' | 'done';
  /** When the latest erasure was requested. */
  erasedAt?: string;
}

export const ledgerEntryTypes = ['grant', 'charge', 'refund', 'adjustment', 'expiry'] as const;
export type LedgerEntryType = (typeof ledgerEntryTypes)[number];

export const ledgerReasons = ['signup', 'unused_units', 'failure', 'cancellation', 'manual'] as const;
export type LedgerReason = (typeof ledgerReasons)[number];

export interface LedgerEntry {
  id: string;
  /** Counts the account's entries from 1, with no gaps. */
  sequence: number;
  type: LedgerEntryType;
  /** Signed. */
  amount: number;
  balanceAfter: number;
  /** Why a refund was made, or `signup` on that grant. */
  reason?: LedgerReason;
  orderId?: string;
  /** Of a charge: the order's kind. */
  kind?: string;
  /** Of a charge: the declared units. Of a refund of unused units: their number. */
  units?: number;
  /** Of a grant that expires, and of an expiry. */
  expiresAt?: string;
  note?: string;
  createdAt: string;
}

export interface AuditDifference {
  /** Absent if the difference is in the ledger or the account itself. */
  orderId?: string;
  problem: string;
}
