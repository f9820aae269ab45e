import { SECOND } from '../engine/scheduler.ts';
import { refundOrder } from './billing.ts';
import { downloadFiles, PRIVATE_TEXT, prepareFiles, recordFiles, uploadFile } from './uploads.ts';

const leaseSeconds = 90;

async function attachResults(sim, worker, order, planned, leaseToken: string) {
  const { contents, declarations } = prepareFiles(sim, planned);
  const request = { leaseToken, files: declarations, idempotencyKey: sim.random.nextNonce() };
  const { status, body } = await worker.callWithRetries('addResults', order.id, request);
  for (const file of status === 200 ? recordFiles(order, body.added, contents, 'results') : []) {
    await uploadFile(sim, worker, order, Object.assign(file, { leaseToken }));
  }
}

async function processJob(sim, { worker, admin }, order, job, leaseToken?: string) {
  await downloadFiles(sim, worker, order, job.prefer);
  await sim.scheduler.sleep(sim.random.nextLogUniform(10, 20 * SECOND));
  if (job.heartbeats) await worker.callWithRetries('heartbeat', order.id, { leaseToken, leaseSeconds });
  if (job.results?.length > 0) await attachResults(sim, worker, order, job.results, leaseToken);
  const bodies = {
    completeOrder: { result: PRIVATE_TEXT, units: order.plan.usedUnits },
    failOrder: { reason: PRIVATE_TEXT },
  };
  await Promise.all([
    ...(job.refundAmounts ?? []).map((amount) => refundOrder(sim, admin, order, amount)),
    ...job.outcomes.map((route) => worker.callWithRetries(route, order.id, { leaseToken, ...bodies[route] })),
  ]);
}

export async function handleJobMessage(sim, actors, body: string, job) {
  const { actorLog, worker } = actors;
  actorLog.jobs.push({ body, at: sim.scheduler.now });
  const order = actorLog.orders.get(JSON.parse(body).data.orderId);
  if (!order) return;
  if (!job.claims) return processJob(sim, actors, order, job);
  const claim = await worker.callWithRetries('claimJob', order.id, {
    leaseSeconds,
    idempotencyKey: sim.random.nextNonce(),
  });
  if (claim.status === 200) await processJob(sim, actors, order, job, claim.body.lease.token);
}

/** Claims a job through the API instead of the jobs queue. */
export async function claimAndProcessNextJob(sim, actors, job) {
  const { actorLog, worker } = actors;
  const { body } = await worker.callWithRetries('claimNextJob', { leaseSeconds });
  const order = actorLog.orders.get(body.job?.order.id);
  if (order) await processJob(sim, actors, order, job, body.job.lease.token);
}
