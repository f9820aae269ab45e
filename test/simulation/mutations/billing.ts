import { createEdit, type Mutation } from './mutation.ts';

export const BILLING_MUTATIONS: Record<string, Mutation> = {
  "an erasure's check of the ledger's orders": {
    edits: [
      createEdit(
        'lambda/orders/erase-account.ts',
        'order && !order.deletedAt)) return RESTART',
        'false)) return RESTART',
      ),
    ],
    flow: 'erase an account whose last order the index omits',
    invariant: 'checkErasure',
  },
  "the limit on an admin's refund": {
    edits: [createEdit('lambda/orders/refunds.ts', 'amount > getNetCost(order)', 'false')],
    flow: 'refund more than the charge, and settle',
    invariant: 'checkRefunds',
  },
  'the limit on a settlement': {
    edits: [createEdit('lambda/jobs/finish.ts', ', getNetCost(order));', ');')],
    flow: 'refund more than the charge, and settle',
    invariant: 'checkRefunds',
  },
  "the deduction of earlier refunds from a failure's": {
    edits: [createEdit('lambda/jobs/termination.ts', 'getNetCost(order)', 'order.charged')],
    flow: 'refund in part, and fail',
    invariant: 'checkRefunds',
  },
  'the rejection of a cancellation after a claim': {
    edits: [createEdit('lambda/orders/close.ts', 'order.claimedAt || order.lastResult > 0', 'false')],
    flow: 'try to cancel a claimed job',
    invariant: 'checkRefunds',
  },
  'recording an expiry before a later entry': {
    edits: [createEdit('lambda/credits/posting.ts', 'expired = listExpiredGrants(account, now)', 'expired = []')],
    flow: 'spend, refund and expire credit',
    invariant: 'checkLedger',
  },
  'refunding to the grants that paid': {
    edits: [
      createEdit('lambda/orders/refunds.ts', 'selectRefundedGrants(order.paidFrom ?? [],', 'selectRefundedGrants([],'),
    ],
    flow: 'spend, refund and expire credit',
    invariant: 'checkLedger',
  },
  "the condition on the account's entry count": {
    edits: [createEdit('lambda/credits/posting.ts', '{ ledgerEntries: account.ledgerEntries }', '{}')],
    flow: 'top up concurrently',
    invariant: 'checkLedger',
  },
  'the deletion after deleteAfterDays': {
    edits: [
      createEdit(
        'lambda/orders/retention.ts',
        "['deleted', buildTombstone(services, changed)]",
        "['deleted', { ...changed, deleteAt: undefined }]",
      ),
    ],
    flow: 'delete an order after deleteAfterDays',
    invariant: 'checkIsolationAndDeletion',
  },
  "the redaction of an erased account's ledger": {
    edits: [createEdit('lambda/orders/erase-account.ts', 'note: undefined,')],
    flow: 'erase an account',
    invariant: 'checkErasure',
  },
  "the erasure of an order's metadata": {
    edits: [
      createEdit(
        'lambda/orders/erase-account.ts',
        'buildTombstone(services, order)',
        '{ ...buildTombstone(services, order), metadataJson: order.metadataJson }',
      ),
    ],
    flow: 'erase an account',
    invariant: 'checkErasure',
  },
};
