import { SECOND } from '../engine/scheduler.ts';
import { PRIVATE_TEXT } from './uploads.ts';

/** The model prices an order by the same rule. */
export const measureUnits = (files: unknown[]) => files.length + 1;

/** With `hasInvalidFile`, the order's first file is rejected for as long as the order lists it. */
function buildVerdict(order, files) {
  const [invalidId] = order.plan.hasInvalidFile ? order.files.keys() : [];
  const rejected = files.filter(({ id }) => id === invalidId).map(({ id }) => ({ fileId: id, reason: PRIVATE_TEXT }));
  return rejected.length > 0 ? { rejected } : { units: measureUnits(files) };
}

export async function handleInspectionMessage(sim, { actorLog, worker }, body: string) {
  const order = actorLog.orders.get(JSON.parse(body).data.orderId);
  if (!order) return;
  const createKey = () => ({ idempotencyKey: sim.random.nextNonce() });
  const claim = await worker.callWithRetries('claimInspection', order.id, { leaseSeconds: 90, ...createKey() });
  if (claim.status !== 200) return;
  const leaseToken = claim.body.lease.token;
  const attemptIndex =
    order.exchanges.filter(({ route, status }) => route === 'claimInspection' && status === 200).length - 1;
  const cause = order.plan.attemptOutcomes?.[attemptIndex];
  await sim.scheduler.sleep(order.plan.inspectionMs ?? sim.random.nextLogUniform(10, 20 * SECOND));
  if (cause === 'abandon') return;
  const [route, report] = cause
    ? ['releaseLease', { cause, diagnostics: PRIVATE_TEXT }]
    : ['reportInspection', buildVerdict(order, claim.body.order.files)];
  await worker.callWithRetries(route, order.id, { leaseToken, ...report, ...createKey() });
}
