import type { Settings } from '../../contract/settings.ts';
import type { Caller } from '../../contract/types/access.ts';
import { absentOrAtMost, atLeast, atMost, type Condition } from '../aws/expressions.ts';
import { ApiError } from '../lib/errors.ts';
import type { AccountRow, AccountUsage } from '../model/account.ts';
import { assertNotErased, getSpendableBalance, NOT_ERASED } from '../model/account.ts';
import type { OrderRow } from '../model/order.ts';
import type { Services } from '../services.ts';
import { buildNextVersion } from './commit.ts';
import { getUsageDelta } from './usage.ts';

function checkOpenLimits(settings: Settings, account: AccountRow, delta: Partial<AccountUsage>): Condition {
  const { openOrders = 0, openBytes = 0 } = delta;
  const throwLimitError = (limit: string): never => {
    throw new ApiError('open_limit_reached', `An account may have ${limit}. Confirm or cancel one first.`);
  };
  if (openOrders > 0 && account.openOrders + openOrders > settings.maxOpenOrders) {
    throwLimitError(`${settings.maxOpenOrders} WAITING orders`);
  }
  if (openBytes > 0 && account.openBytes + openBytes > settings.maxOpenBytes) {
    throwLimitError(`${settings.maxOpenBytes} bytes in WAITING orders`);
  }
  return {
    ...(openOrders > 0 && { openOrders: atMost(settings.maxOpenOrders - openOrders) }),
    ...(openBytes > 0 && { openBytes: atMost(settings.maxOpenBytes - openBytes) }),
  };
}

/** An order token is told nothing of the account's figures. */
export function describeShortfall(caller: Caller, balance: number, openCredits: number): string {
  if (caller.role === 'order') return "The account's balance does not cover its WAITING orders";
  return `The balance is ${balance}, and WAITING orders cost ${openCredits}`;
}

function checkFunding(
  { settings, clock }: Services,
  caller: Caller,
  account: AccountRow,
  delta: Partial<AccountUsage>,
): Condition {
  const { chargeableBytes: addedBytes = 0, openCredits: addedCredits = 0 } = delta;
  const { chargeableBytes = 0, openCredits = 0 } = account;
  const balance = getSpendableBalance(account, clock.now());
  if (caller.role === 'admin' || (addedBytes <= 0 && addedCredits <= 0)) return {};
  if (account.privileged) return { privileged: true };
  const surplus = balance - openCredits - addedCredits;
  if (surplus >= 0) {
    // A condition cannot subtract one attribute from another. Each may move by half of the surplus, so that
    // concurrent orders of a well-funded account do not conflict.
    const margin = Math.floor(surplus / 2);
    return { balance: atLeast(account.balance - margin), openCredits: absentOrAtMost(openCredits + margin) };
  }
  const maxBytes = settings.maxUnfundedBytes;
  if (chargeableBytes + addedBytes <= maxBytes) return { chargeableBytes: absentOrAtMost(maxBytes - addedBytes) };
  const limit = `Until the balance covers them, they may declare at most ${maxBytes} bytes in all (maxUnfundedBytes)`;
  const shortfall = describeShortfall(caller, balance, openCredits + addedCredits);
  throw new ApiError('insufficient_credit', `${shortfall}. ${limit}. Add credit, or cancel an order.`);
}

/** Refuses a change that exceeds the account's limits. Returns the condition under which that check still holds. */
export function checkQuota(
  services: Services,
  caller: Caller,
  account: AccountRow,
  before: OrderRow | undefined,
  changed: OrderRow,
): Condition {
  assertNotErased(account);
  const delta = getUsageDelta(before, buildNextVersion(before, changed));
  return {
    ...NOT_ERASED,
    ...checkOpenLimits(services.settings, account, delta),
    ...checkFunding(services, caller, account, delta),
  };
}
