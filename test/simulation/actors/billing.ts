import { MINUTE, SECOND } from '../engine/scheduler.ts';

// Each request has a unique `note`, by which the model finds its ledger entry.

/** With `method: 'callOnce'`, a 5xx leaves the outcome unknown. */
export function addCredits(sim, admin, accountId: string, amount: number, options = {}) {
  const { method = 'callWithRetries', note = sim.random.nextNonce(), lifetimeMs } = options;
  const expiresAt = lifetimeMs && new Date(sim.scheduler.now + lifetimeMs).toISOString();
  return admin[method]('addCredits', accountId, { amount, note, expiresAt, idempotencyKey: note });
}

export function addRandomExpiringCredits(sim, admin, accountId: string) {
  const lifetimeMs = sim.random.nextInt(SECOND, 4 * MINUTE);
  return addCredits(sim, admin, accountId, sim.random.nextInt(1, 20), { lifetimeMs });
}

export function refundOrder(sim, admin, order, amount: number) {
  const note = sim.random.nextNonce();
  return admin.callWithRetries('refundOrder', order.id, { amount, note, idempotencyKey: note });
}

/** A read numbers any concurrent charge that `deliver` has not, and records any expiry that is due. */
export function readLedgers({ admin, actorLog }) {
  return Promise.all(
    actorLog.accounts.map((accountId) => admin.callWithRetries('listLedger', accountId, { limit: 1 })),
  );
}
