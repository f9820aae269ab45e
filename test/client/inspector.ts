import { vi } from 'vitest';
import type { Tollgate } from '../../client/node/index.ts';

/** Claims the inspection of the account's newest order, as soon as there is one. */
export async function claimInspection(admin: Tollgate, accountId: string) {
  const { order, lease } = await vi.waitFor(
    async () => admin.claimInspection((await admin.listOrders({ accountId, limit: 1 })).items[0].id),
    { timeout: 30_000, interval: 50 },
  );
  const leaseToken = lease.token;
  return {
    order,
    reportProgress: (fraction: number, message: string) =>
      admin.heartbeat(order.id, { leaseToken, progress: { fraction, message } }),
    pass: (units: number) => admin.reportInspection(order.id, { leaseToken, units }),
    /** `reasons` is keyed by file name. */
    reject(reasons: Record<string, string>) {
      const rejected = order.files.flatMap(({ id, name }) =>
        reasons[name] ? { fileId: id, reason: reasons[name] } : [],
      );
      return admin.reportInspection(order.id, { leaseToken, rejected });
    },
    fail: (diagnostics: string) => admin.releaseLease(order.id, { leaseToken, diagnostics }),
  };
}
