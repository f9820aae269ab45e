import { createFile, pickFile } from './files.ts';
import { toErrorOutcome } from './pages.ts';

async function processJob(sim, worker, orderId: string) {
  const { random } = sim;
  const job = random.nextBoolean(0.7) ? await worker.claimJob(orderId, {}) : (await worker.claimNextJob({})).job;
  if (!job) return;
  const { id } = job.order;
  const leaseToken = job.lease.token;
  // The SDK sends a heartbeat with no key, and a repeat of that is a new heartbeat.
  if (random.nextBoolean(0.2)) await worker.heartbeat(id, { leaseToken, idempotencyKey: leaseToken });
  if (random.nextBoolean(0.15))
    await worker.uploadResults(id, { leaseToken, files: [pickFile(createFile(sim, 'result.bin'))] });
  await worker.completeOrder(id, { leaseToken });
}

/** Handles each message of the jobs queue through the SDK. */
export function startWorker(context, worker) {
  context.sim.onJob = async (body: string) => {
    await processJob(context.sim, worker, JSON.parse(body).data.orderId).catch(toErrorOutcome);
  };
}
