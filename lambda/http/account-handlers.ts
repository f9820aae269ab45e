import { createKey, listKeys, revokeKey } from '../access/keys.ts';
import { createOrderToken, listOrderTokens, revokeOrderToken } from '../access/order-tokens.ts';
import { getAccount, listAccounts, putAccount } from '../credits/accounts.ts';
import { auditAccount } from '../credits/audit.ts';
import { listLedger } from '../credits/ledger.ts';
import { eraseAccount } from '../orders/erase-account.ts';
import { getBalanceAfterPayments, topUpAccount } from '../orders/payments.ts';
import type { PartialHandlers } from './handler.ts';

export const accountHandlers = {
  getCaller: ({ caller }) => caller,

  putAccount: {
    execute: ({ services, params, body, idempotency }) => putAccount(services, params.id, body, idempotency),
  },
  getAccount: ({ services, caller, params }) => getAccount(services, caller, params.id),
  eraseAccount: { execute: ({ services, params, idempotency }) => eraseAccount(services, params.id, idempotency) },
  listAccounts: ({ services, query }) => listAccounts(services, query),
  listLedger: ({ services, caller, params, query }) => listLedger(services, caller, params.id, query),
  addCredits: {
    execute: ({ services, params, body, idempotency }) => topUpAccount(services, params.id, body, idempotency),
    replay: ({ services, params }) => getBalanceAfterPayments(services, params.id),
  },
  auditAccount: ({ services, params, query }) => auditAccount(services, params.id, query.cursor),

  createKey: {
    returnsSecret: true,
    execute: ({ services, body, idempotency }) => createKey(services, body, idempotency),
  },
  listKeys: ({ services, query }) => listKeys(services, query),
  revokeKey: { execute: ({ services, params, idempotency }) => revokeKey(services, params.id, idempotency) },
  createOrderToken: {
    returnsSecret: true,
    execute: ({ services, caller, params, body, idempotency }) =>
      createOrderToken(services, caller, params.id, body, idempotency),
  },
  listOrderTokens: ({ services, caller, params, query }) => listOrderTokens(services, caller, params.id, query),
  revokeOrderToken: {
    execute: ({ services, caller, params, idempotency }) => revokeOrderToken(services, caller, params, idempotency),
  },
} satisfies PartialHandlers;
