/**
 * `COPYING`: the table's existing contents are still being written to a new journal. `AWAITING_RESTORE`: the table is
 * older than its journal, or a restore is unfinished. `SUPERSEDED`: another deployment has restored from this journal.
 */
export const journalStates = ['CURRENT', 'COPYING', 'AWAITING_RESTORE', 'SUPERSEDED'] as const;
export type JournalState = (typeof journalStates)[number];

export interface JournalHealth {
  /** Absent until the deployment's first change or sweep. */
  id?: string;
  state: JournalState;
  /** The age of the oldest change that a restore from this journal would lack. */
  lagSeconds: number;
}

export interface JournalSummary {
  id: string;
  deployment?: string;
  segmentCount: number;
  lastRecordAt?: string;
  /** Whether it holds everything that its table held when it began. */
  isComplete: boolean;
  /** The journal that has taken over its contents, through a restore or a rebuild. */
  replacedBy?: string;
}

export const journalProblemTypes = [
  'missing_object',
  'damaged_object',
  'ledger_gap',
  'lost_file',
  'conflict',
  'difference',
] as const;

export interface JournalProblem {
  type: (typeof journalProblemTypes)[number];
  /** The object in the replica. */
  key?: string;
  accountId?: string;
  orderId?: string;
  problem: string;
}

export interface RestoreCounts {
  accounts: number;
  ledgerEntries: number;
  /** Deleted orders are not counted. */
  orders: number;
  keys: number;
}

export const restoreStatuses = ['READING', 'PLANNING', 'PLANNED', 'APPLYING', 'DONE'] as const;
export type RestoreStatus = (typeof restoreStatuses)[number];

export interface Restore {
  journalId: string;
  status: RestoreStatus;
  segmentCount: number;
  segmentsRead: number;
  lastRecordAt?: string;
  /** In the journal. */
  found: RestoreCounts;
  /** In the journal, and not in the table before the restore. */
  absent: RestoreCounts;
  /** Added or brought up to date so far. */
  restored: RestoreCounts;
  /** The first of `problemCounts`. */
  problems: JournalProblem[];
  problemCounts: Partial<Record<JournalProblem['type'], number>>;
}
