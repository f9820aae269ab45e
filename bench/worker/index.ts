import { type ChildProcess, fork } from 'node:child_process';
import { on } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Order, Tollgate } from '../../client/node/index.ts';
import { GiB, MiB } from '../../contract/limits.ts';
import { type Stack, startStack } from '../../localstack/embedded/testing.ts';
import { startFaultProxy } from '../../test/support/fault-proxy.ts';
import { type BenchmarkContext, defineBenchmark, writeRandomFiles } from '../lib/context.ts';
import { readMemoryMb } from '../lib/processes.ts';
import type { Benchmark, Row } from '../lib/rows.ts';
import { formatNumber } from '../lib/tables.ts';

interface WorkerMessage {
  orderId?: string;
  startedAt: number;
  heapBytes?: number;
}

const LATENCY_SAMPLES = 40;
const IDLE_SECONDS = 16;
const [WARM_UP_JOBS, TOTAL_JOBS] = [200, 1000];
const MAX_HEAP_GROWTH = 1.1;

function startWorker(context: BenchmarkContext, url: string, { adminKey }: Stack): ChildProcess {
  const env = { TOLLGATE_URL: url, TOLLGATE_KEY: adminKey, TMPDIR: context.directory };
  const child = fork(new URL('worker-process.ts', import.meta.url), { env, execArgv: ['--expose-gc'] });
  context.defer(() => child.kill('SIGKILL'));
  return child;
}

async function receiveMessage(
  child: ChildProcess,
  matches: (message: WorkerMessage) => unknown,
): Promise<WorkerMessage> {
  for await (const [message] of on(child, 'message', { close: ['exit'] })) if (matches(message)) return message;
  throw new Error('The worker has exited.');
}

const createSmallOrder = (customer: Tollgate, confirm: boolean): Promise<Order> =>
  customer.submit({ files: [{ name: 'a.txt', data: Buffer.from(crypto.randomUUID()) }], confirm });

async function measureLatency(context: BenchmarkContext, stack: Stack, customer: Tollgate): Promise<Row[]> {
  const proxy = await startFaultProxy(stack);
  context.defer(proxy.close);
  const worker = startWorker(context, proxy.url, stack);
  await sleep(IDLE_SECONDS * 1000);
  const requestRate = proxy.filterRequests('claimNextJob').length / IDLE_SECONDS;
  const latencies = [];
  for (let index = 0; index < LATENCY_SAMPLES; index++) {
    const { id } = await createSmallOrder(customer, false);
    // The confirm falls anywhere in the worker's polling cycle.
    await sleep(500 + Math.random() * 1600);
    const started = receiveMessage(worker, ({ orderId }) => orderId === id);
    const confirmedAt = Date.now();
    await customer.confirmOrder(id);
    latencies.push((await started).startedAt - confirmedAt);
  }
  await sleep(1000);
  worker.kill('SIGKILL');
  const p95 = latencies.sort((a, b) => a - b)[Math.ceil(0.95 * LATENCY_SAMPLES) - 1] as number;
  return [
    {
      workload: 'From sending confirm to the handler starting, in an idle `work()`',
      value: `p95 ${formatNumber(p95)} ms, at ${formatNumber(requestRate)} requests a second`,
      target: 'under 1 s, at under 1',
      met: p95 < 1000 && requestRate < 1,
    },
  ];
}

async function measureMemory(context: BenchmarkContext, stack: Stack, customer: Tollgate): Promise<Row[]> {
  // The kill above may have stranded a claim in flight, which must end before the next order exists.
  await sleep(2000);
  const worker = startWorker(context, stack.url, stack);
  async function runJobs(count: number): Promise<number> {
    const orders = [];
    for (let index = 0; index < count; index++) orders.push(await createSmallOrder(customer, true));
    for (const { id } of orders) await customer.waitFor(id);
    const reply = receiveMessage(worker, ({ heapBytes }) => heapBytes);
    worker.send('measure');
    return ((await reply).heapBytes as number) / MiB;
  }
  const large = await customer.submit({ files: await writeRandomFiles(context, 2, GiB) });
  const { status } = await customer.waitFor(large.id);
  if (status !== 'COMPLETED') throw new Error(`Expected the large job to be COMPLETED, got ${status}.`);
  const peakMb = readMemoryMb(worker.pid as number, 'VmHWM');
  const [before, after] = [await runJobs(WARM_UP_JOBS), await runJobs(TOTAL_JOBS - WARM_UP_JOBS)];
  return [
    {
      workload: 'Peak memory for a job with 2 GiB of inputs',
      value: `${formatNumber(peakMb)} MB`,
      target: 'under 200 MB',
      met: peakMb < 200,
    },
    {
      workload: 'Live heap after 200 and after 1,000 jobs',
      value: `${formatNumber(before)} → ${formatNumber(after)} MiB`,
      target: 'flat',
      met: after <= before * MAX_HEAP_GROWTH,
    },
  ];
}

async function measureWorker(context: BenchmarkContext): Promise<Row[]> {
  const stack = await startStack({ settings: { kinds: { default: { price: 0 } } } });
  context.defer(stack.stop);
  const customer = new Tollgate({ url: stack.url, key: stack.demoKey });
  return [...(await measureLatency(context, stack, customer)), ...(await measureMemory(context, stack, customer))];
}

export const benchmarks: Benchmark[] = [defineBenchmark('worker', 'A worker', measureWorker)];
