import { setTimeout as sleep } from 'node:timers/promises';
import { sum } from '../../lambda/lib/arrays.ts';
import { systemClock } from '../../lambda/lib/clock.ts';
import { mapConcurrently } from '../../lambda/lib/concurrency.ts';
import { sleepWithJitter } from '../../lambda/lib/retry.ts';
import type { Harness } from '../../test/support/harness.ts';
import type { BenchmarkContext } from '../lib/context.ts';
import type { Row } from '../lib/rows.ts';
import { assertReplicated, drainReplicationQueue, startRealTimeHarness, upload } from './harness.ts';

const MAX_CONCURRENCY = 4;
const SERVICE_MS = 50;
const THROTTLE_MS = 5;
const FILES = 500;
const BATCH_FILES = 10;
const NOTES =
  `${FILES} files go to a replica that takes ${SERVICE_MS} ms a request and returns SlowDown while ${MAX_CONCURRENCY} are in ` +
  'progress. The steady state is the middle half of the requests served. Tollgate runs ten batches at once, on ' +
  'instances that share only the table. The peer runs ten batches of ten too, and retries each request with backoff.';

class ThrottledStore {
  readonly #served: { from: number; to: number }[] = [];
  readonly #throttledAt: number[] = [];
  #busy = 0;

  async serve<Output>(request: () => Promise<Output>): Promise<Output> {
    const from = performance.now();
    if (this.#busy >= MAX_CONCURRENCY) {
      this.#throttledAt.push(from);
      await sleep(THROTTLE_MS);
      throw Object.assign(new Error('Slow down.'), { name: 'SlowDown', $metadata: { httpStatusCode: 503 } });
    }
    this.#busy++;
    const result = request();
    await Promise.allSettled([result, sleep(SERVICE_MS)]);
    this.#busy--;
    this.#served.push({ from, to: performance.now() });
    return result;
  }

  steadyState(): { throttledRatio: number; utilization: number } {
    const getQuantileTime = (fraction: number): number =>
      this.#served[Math.floor(this.#served.length * fraction)]?.to ?? Number.NaN;
    const [start, end] = [getQuantileTime(1 / 4), getQuantileTime(3 / 4)];
    const throttledCount = this.#throttledAt.filter((at) => at >= start && at < end).length;
    const busyMs = sum(this.#served.map(({ from, to }) => Math.max(0, Math.min(to, end) - Math.max(from, start))));
    return {
      throttledRatio: throttledCount / (throttledCount + this.#served.length / 2),
      utilization: busyMs / (MAX_CONCURRENCY * (end - start)),
    };
  }
}

/** As on AWS, an instance serves one invocation at a time. */
function useSeparateInstances(harness: Harness): void {
  const idle: ReturnType<Harness['coldStart']>[] = [];
  harness.handlers.replicate = async (event: object, context: object) => {
    const instance = idle.pop() ?? harness.coldStart('replicate');
    return instance(event, context).finally(() => idle.push(instance));
  };
}

async function copyInFixedBatches(store: ThrottledStore, batchConcurrency: number): Promise<void> {
  const request = (tried = 0): Promise<void> =>
    store.serve(async () => {}).catch(() => sleepWithJitter(systemClock, tried).then(() => request(tried + 1)));
  const putThenHead = (): Promise<void> => request().then(() => request());
  const copyBatch = (): Promise<unknown> => Promise.all(Array.from({ length: BATCH_FILES }, putThenHead));
  await mapConcurrently(Array.from({ length: FILES / BATCH_FILES }), copyBatch, batchConcurrency);
}

const formatPercent = (fraction: number): string => `${(fraction * 100).toFixed(1)}%`;

export async function measureThrottledReplica(context: BenchmarkContext): Promise<Row[]> {
  const harness = await startRealTimeHarness(context, { relay: true });
  const { id } = await upload(harness, await harness.createCustomer(), FILES);
  await harness.invoke('ingest', { Records: harness.s3Events.splice(0) });
  const [tollgate, peerStore] = [new ThrottledStore(), new ThrottledStore()];
  useSeparateInstances(harness);
  harness.intercept(({ input }, send) =>
    input.Bucket === harness.names.replicaBucket ? tollgate.serve(send) : send(),
  );
  await Promise.all([
    drainReplicationQueue(harness),
    copyInFixedBatches(peerStore, harness.settings.replication.maxConcurrency),
  ]);
  await assertReplicated(harness.admin, id);
  const [{ throttledRatio, utilization }, peer] = [tollgate.steadyState(), peerStore.steadyState()];
  const formatComparison = (fraction: number, peers: number): string =>
    `${formatPercent(fraction)} (fixed batches: ${formatPercent(peers)})`;
  return [
    {
      workload: 'Requests throttled',
      value: formatComparison(throttledRatio, peer.throttledRatio),
      target: 'under 10%',
      met: throttledRatio < 0.1,
    },
    {
      workload: 'Capacity used',
      value: formatComparison(utilization, peer.utilization),
      target: 'at least 80%',
      met: utilization >= 0.8,
      notes: NOTES,
    },
  ];
}
