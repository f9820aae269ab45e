import { expect } from 'vitest';
import { listAllItems } from '../support/caller.ts';
import { DAY, useHarness } from './fixture.ts';

export const billingKinds = {
  default: { price: 1 },
  audio: { price: 2, pricePerUnit: 3, unit: 'minute' },
  cancellable: { price: 4, cancelBeforeClaim: true },
};

/** Adds helpers for one customer, whose audit must pass when `expectCleanAudit` is called. */
export function addBillingHelpers(harness, customer) {
  const { admin, clock } = harness;
  const inDays = (days: number) => new Date(clock.now() + days * DAY * 1000).toISOString();
  const listEntries = async (query = {}) => (await listAllItems(admin, 'listLedger', [customer.id], query)).reverse();
  const listDifferences = () => listAllItems(admin, 'auditAccount', [customer.id]);
  return {
    ...{ harness, admin, customer, inDays, listEntries, listDifferences },
    getAccount: () => admin.call('getAccount', customer.id),
    grant: (amount: number, expiresAt?: string) => admin.call('addCredits', customer.id, { amount, expiresAt }),
    startJob: (input = {}) => harness.createConfirmedOrder(customer, undefined, input),
    summarizeLedger: async () =>
      (await listEntries()).map((entry) => `${entry.sequence} ${entry.type} ${entry.amount} = ${entry.balanceAfter}`),
    expectCleanAudit: async () => expect(await listDifferences()).toEqual([]),
  };
}

export async function createBillingFixture({ credits = 0, settings = {} } = {}) {
  const harness = await useHarness({ settings: { kinds: billingKinds, ...settings } });
  return addBillingHelpers(harness, await harness.createCustomer({ credits }));
}
