import { BILLING_MUTATIONS } from './billing.ts';
import { CLIENT_MUTATIONS } from './client.ts';
import { INSPECTION_MUTATIONS } from './inspection.ts';
import { JOURNAL_MUTATIONS } from './journal.ts';
import type { Mutation } from './mutation.ts';
import { ORDER_MUTATIONS } from './orders.ts';
import { STORAGE_MUTATIONS } from './storage.ts';

/** By the guard that each removes. */
export const MUTATIONS: Record<string, Mutation> = {
  ...ORDER_MUTATIONS,
  ...STORAGE_MUTATIONS,
  ...BILLING_MUTATIONS,
  ...INSPECTION_MUTATIONS,
  ...JOURNAL_MUTATIONS,
  ...CLIENT_MUTATIONS,
};
