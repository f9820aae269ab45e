import { on } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { Worker } from 'node:worker_threads';
import { MiB } from '../../../contract/limits.ts';
import type { Restore } from '../../../contract/types/journal.ts';
import { SECOND } from '../../../test/simulation/engine/scheduler.ts';
import type { Row } from '../../lib/rows.ts';
import { formatNumber } from '../../lib/tables.ts';
import { MAX_GROWTH_RATIO } from '../counts.ts';
import { type Simulation, seedReplica } from './seed.ts';

interface Measurement {
  restore: Restore;
  requestCount: number;
  peakHeapBytes: number;
  cpuSeconds: number;
}

const [SMALL_COUNT, LARGE_COUNT] = [10_000, 100_000];
/** The thread fails beyond this. Without a limit, V8 delays collection and the peak says little. */
const HEAP_LIMIT_MB = 96;

async function serveRequest(sim: Simulation, service: string, request: { body?: unknown }): Promise<object> {
  // Ends the locks of the previous transaction, and keeps the history from filling the heap.
  sim.scheduler.now += SECOND / 50;
  sim.dynamodb.history.length = 0;
  const body = request.body instanceof Uint8Array ? Buffer.from(request.body) : request.body;
  const { response } = await sim.network.handleRequest(service, { ...request, body });
  return { ...response, body: new Uint8Array(service === 's3' ? await buffer(response.body) : response.body) };
}

async function simulateRestore(orderCount: number): Promise<Measurement> {
  const sim = await seedReplica(orderCount);
  await using worker = new Worker(new URL('api-thread.ts', import.meta.url), {
    workerData: { adminKey: await sim.issueKey({ role: 'admin' }), now: sim.scheduler.now },
    resourceLimits: { maxOldGenerationSizeMb: HEAP_LIMIT_MB, maxYoungGenerationSizeMb: 16 },
  });
  for await (const [{ id, service, request, result }] of on(worker, 'message')) {
    if (!result) worker.postMessage({ id, response: await serveRequest(sim, service, request) });
    else if (result.restore.restored.orders === orderCount && result.restore.problems.length === 0) return result;
    else
      throw new Error(
        `Expected ${orderCount} restored orders and no problem, got ${JSON.stringify({ ...result.restore, problems: undefined })}.`,
      );
  }
  throw new Error('The thread ended without a result.');
}

export async function measureRestore(): Promise<Row[]> {
  const [small, large] = [await simulateRestore(SMALL_COUNT), await simulateRestore(LARGE_COUNT)];
  function buildRow(workload: string, unit: string, before: number, after: number): Row {
    const value = `${formatNumber(before)} → ${formatNumber(after)} ${unit}`;
    return { workload, value, target: 'flat', met: after <= before * MAX_GROWTH_RATIO };
  }
  return [
    buildRow(
      'Calls to restore 10,000 and 100,000 orders',
      'an order',
      small.requestCount / SMALL_COUNT,
      large.requestCount / LARGE_COUNT,
    ),
    buildRow(
      "The function's processor time",
      'ms an order',
      (small.cpuSeconds * SECOND) / SMALL_COUNT,
      (large.cpuSeconds * SECOND) / LARGE_COUNT,
    ),
    buildRow('Its peak heap', 'MiB', small.peakHeapBytes / MiB, large.peakHeapBytes / MiB),
  ];
}
