import { limits } from '../../contract/limits.ts';
import { sum } from '../lib/arrays.ts';
import { DAY_MS } from '../lib/clock.ts';

/** Unspent credit that expires. Top-ups that expire at the same instant are one grant. */
export interface Grant {
  amount: number;
  expiresAt: number;
}

/** Refunds may revive spent grants beyond `limits.liveGrants`. The expiry of this many still fits one transaction. */
const MAX_GRANTS = 80;

export const sumAmounts = (grants: readonly Grant[]): number => sum(grants.map(({ amount }) => amount));

/** Splits `grants` after their first `amount` credits. */
function splitGrants(grants: readonly Grant[], amount: number): [Grant[], Grant[]] {
  const [head, tail]: [Grant[], Grant[]] = [[], []];
  let remaining = amount;
  for (const grant of grants) {
    const taken = Math.min(grant.amount, remaining);
    remaining -= taken;
    if (taken > 0) head.push({ ...grant, amount: taken });
    if (taken < grant.amount) tail.push({ ...grant, amount: grant.amount - taken });
  }
  return [head, tail];
}

/** Takes `amount` from `grants`, soonest first. What they do not cover is credit that never expires. */
export function spendGrants(grants: readonly Grant[], amount: number): { grants: Grant[]; paidFrom: Grant[] } {
  const [paidFrom, remaining] = splitGrants(grants, amount);
  return { grants: remaining, paidFrom };
}

/** Returns the grants sorted by expiry. Past `MAX_GRANTS`, the soonest take the expiry of the next. */
export function mergeGrants(grants: readonly Grant[]): Grant[] {
  const merged = [...Map.groupBy(grants, ({ expiresAt }) => expiresAt)]
    .map(([expiresAt, group]) => ({ amount: sumAmounts(group), expiresAt }))
    .sort((a, b) => a.expiresAt - b.expiresAt);
  const soonest = merged.splice(0, Math.max(1, merged.length - MAX_GRANTS + 1));
  const last = soonest.at(-1);
  return last ? [{ ...last, amount: sumAmounts(soonest) }, ...merged] : [];
}

/**
 * The grants that receive a refund which lowers an order's net cost from `cost` by `amount`. What was spent last is
 * returned first, so the account ends as if the order had cost less.
 */
export function selectRefundedGrants(paidFrom: readonly Grant[], cost: number, amount: number, now: number): Grant[] {
  const [outstanding] = splitGrants(paidFrom, cost);
  const [, refunded] = splitGrants(outstanding, cost - amount);
  const graceEndsAt = now + limits.refundGraceDays * DAY_MS;
  return refunded.map((grant) => (grant.expiresAt > now ? grant : { ...grant, expiresAt: graceEndsAt }));
}
