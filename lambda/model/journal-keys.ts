import { JOURNAL_PREFIX } from '../../contract/object-keys.ts';
import { buildListSortKey } from '../../contract/table.ts';
import { digestValues } from '../lib/digest.ts';
import type { TextId } from './order-state.ts';

export const JOURNAL_ID: RegExp = /^jnl_[0-9a-f]{16}$/;

const SEGMENT_DIGITS = 12;

export const getHeaderKey = (journalId: string): string => `${JOURNAL_PREFIX}${journalId}/header.json`;
export const getSuccessorKey = (journalId: string): string => `${JOURNAL_PREFIX}${journalId}/successor.json`;

/** Outside the journal's prefix, which an operator may delete. It names the primary, as a copy of a table has another. */
export const getReplacementKey = (journalId: string, primaryId: string): string =>
  `${JOURNAL_PREFIX}replaced/${journalId}-${digestValues(primaryId)}.json`;

export const getSegmentPrefix = (journalId: string): string => `${JOURNAL_PREFIX}${journalId}/segments/`;
export const getSegmentKey = (journalId: string, number: number): string =>
  `${getSegmentPrefix(journalId)}${String(number).padStart(SEGMENT_DIGITS, '0')}.json`;

/** Under no journal's id, so that whichever deployment has the order also erases its text. */
export const getOrderTextPrefix = (orderId: string): string => `${JOURNAL_PREFIX}orders/${orderId}/`;
export const getOrderTextKey = (orderId: string, textId: TextId): string =>
  `${getOrderTextPrefix(orderId)}${textId}.json`;

/** Under a journal's id, because unrelated deployments may use the same account id. */
export const getNotePrefix = (journalId: string, accountId: string | undefined): string =>
  `${JOURNAL_PREFIX}${journalId}/notes/${digestValues(accountId)}/`;

/** Of a ledger entry's note or a key's label. It sorts by time, so that an erasure spares a reopened account's. */
export const getNoteKey = (
  journalId: string,
  accountId: string | undefined,
  { id, createdAt }: { id: string; createdAt: number },
): string => `${getNotePrefix(journalId, accountId)}${buildListSortKey(createdAt, id).replace('#', '-')}.json`;
