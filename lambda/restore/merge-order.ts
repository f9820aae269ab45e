import { isDefined } from '../lib/arrays.ts';
import type { OrderRow } from '../model/order.ts';
import type { OrderState } from '../model/order-state.ts';

type Milestones = Pick<OrderRow, 'confirmedAt' | 'endedAt'>;
type Tombstones = Pick<OrderRow, 'purgedAt' | 'deletedAt'>;

/** Whether the table has confirmed or ended the order by itself, since its backup was restored. */
export function hasDiverged(stored: Milestones | undefined, journalled: Milestones): boolean {
  if (stored?.confirmedAt === undefined) return false;
  const haveBothEnded = stored.endedAt !== undefined && journalled.endedAt !== undefined;
  return stored.confirmedAt !== journalled.confirmedAt || (haveBothEnded && stored.endedAt !== journalled.endedAt);
}

/** Unpaid, then paid, then ended. */
function getProgressRank({ confirmedAt, endedAt }: Milestones): number {
  if (confirmedAt === undefined) return endedAt === undefined ? 0 : 1;
  return endedAt === undefined ? 2 : 3;
}

/** Whether the journal's state replaces the table's. Otherwise the table takes only its tombstones and refunds. */
export function isJournalAhead(stored: OrderRow | undefined, journalled: OrderState): boolean {
  return !stored || (!hasDiverged(stored, journalled) && getProgressRank(journalled) > getProgressRank(stored));
}

/** A purge or a deletion on either side stands, since its bytes are gone. */
export function mergeTombstones(...sides: (Tombstones | undefined)[]): Tombstones {
  const findFirst = (name: keyof Tombstones): number | undefined => sides.map((side) => side?.[name]).find(isDefined);
  return { purgedAt: findFirst('purgedAt') ?? findFirst('deletedAt'), deletedAt: findFirst('deletedAt') };
}
