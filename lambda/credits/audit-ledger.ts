import { toIsoString } from '../lib/clock.ts';
import { digestValues } from '../lib/digest.ts';
import { type Grant, mergeGrants, spendGrants, sumAmounts } from '../model/grants.ts';
import type { NumberedLedgerRow } from '../model/ledger.ts';

/** The account's state after the entry `sequence`, as the audit replays its ledger. */
export interface LedgerState {
  sequence: number;
  balance: number;
  grants: Grant[];
}

function listPositionProblems(state: LedgerState, entry: NumberedLedgerRow): string[] {
  const { sequence, amount, balanceAfter } = entry;
  if (sequence <= state.sequence) return [`ledger entry ${entry.id} repeats the sequence number ${sequence}`];
  if (sequence > state.sequence + 1) return [describeGap(state.sequence + 1, sequence - 1)];
  if (balanceAfter !== state.balance + amount) {
    return [
      `ledger entry ${sequence} has a balanceAfter of ${balanceAfter}, but the ledger sums to ${state.balance + amount}`,
    ];
  }
  return balanceAfter < 0 ? [`ledger entry ${sequence} leaves a balance of ${balanceAfter}`] : [];
}

function listExpiryProblems({ grants: [soonest] }: LedgerState, entry: NumberedLedgerRow): string[] {
  const { sequence, type, amount, expiresAt, createdAt } = entry;
  if (type === 'expiry') {
    const isExpected = soonest?.amount === -amount && soonest.expiresAt === expiresAt && expiresAt <= createdAt;
    return isExpected
      ? []
      : [`ledger entry ${sequence} expires ${-amount}, which is not the remainder of an expired grant`];
  }
  if (!soonest || soonest.expiresAt > createdAt) return [];
  return [`ledger entry ${sequence} precedes the expiry of a grant that expired at ${toIsoString(soonest.expiresAt)}`];
}

const describeGap = (first: number, last: number): string =>
  first === last ? `the ledger lacks entry ${first}` : `the ledger lacks entries ${first} to ${last}`;

/** Applies `entry` to `state`. After a problem the state follows the entry, so that one fault is reported once. */
export function replayEntry(
  state: LedgerState,
  entry: NumberedLedgerRow,
): { state: LedgerState; paidFrom: Grant[]; problems: string[] } {
  const problems = [...listPositionProblems(state, entry), ...listExpiryProblems(state, entry)];
  const { grants: unspent, paidFrom } = spendGrants(state.grants, Math.max(0, -entry.amount));
  const grants = mergeGrants([...unspent, ...(entry.grants ?? [])]);
  return { state: { sequence: entry.sequence, balance: entry.balanceAfter, grants }, paidFrom, problems };
}

/** Keeps the audit's cursor short. */
export const digestGrants = (grants: readonly Grant[]): string =>
  digestValues(grants.map(({ amount, expiresAt }) => [amount, expiresAt]));

/** Compares the replayed ledger with the account row as it was when the audit began. */
export function listAccountProblems(
  replayed: LedgerState,
  expected: { sequence: number; balance: number; grantsDigest: string },
): string[] {
  if (replayed.sequence < expected.sequence) return [describeGap(replayed.sequence + 1, expected.sequence)];
  if (replayed.balance !== expected.balance) {
    return [`has a balance of ${expected.balance}, but its ledger sums to ${replayed.balance}`];
  }
  if (digestGrants(replayed.grants) === expected.grantsDigest) return [];
  return [`has other expiring credits than the ${sumAmounts(replayed.grants)} that its ledger leaves`];
}
