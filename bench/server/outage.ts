import { limits } from '../../contract/limits.ts';
import type { Order } from '../../contract/types/orders.ts';
import { createErrorResponse } from '../../test/simulation/aws/responses.ts';
import { MINUTE } from '../../test/simulation/engine/scheduler.ts';
import { createSimulation } from '../../test/simulation/simulation.ts';
import { createCaller } from '../../test/support/caller.ts';
import type { Row } from '../lib/rows.ts';
import { formatNumber } from '../lib/tables.ts';
import { MAX_GROWTH_RATIO } from './counts.ts';

const OUTAGE_SWEEPS = 10;
const MAX_DRAIN_SWEEPS = 20;
const BYTES = Buffer.from('solid');
const UNAVAILABLE = { status: 500, code: 'InternalError' };

interface Calls {
  parking: number;
  perSweepWhileDown: number;
  draining: number;
}

type Simulation = Awaited<ReturnType<typeof createSimulation>>;

/** S3 events are dropped and one confirm per order records its files, because uploads are not measured here. */
async function uploadBacklog(sim: Simulation, fileCount: number): Promise<() => Promise<unknown>> {
  const admin = createCaller(sim.lambda.callGateway, await sim.issueKey({ role: 'admin' }));
  await admin.call('putAccount', 'acme', { privileged: true });
  sim.shouldInjectFault = (fault: string) => fault === 'lost event';
  const orderIds: string[] = [];
  while (orderIds.length * limits.urlsInCreateResponse < fileCount) {
    const files = Array.from({ length: limits.urlsInCreateResponse }, (_, index) => ({
      name: `${index}.stl`,
      size: BYTES.length,
    }));
    const order: Order = await admin.call('createOrder', { accountId: 'acme', files });
    await Promise.all(order.files.map(({ upload }) => sim.network.fetchSigned('PUT', upload, BYTES)));
    orderIds.push(order.id);
  }
  return async () => {
    for (const id of orderIds) await admin.call('confirmOrder', id);
  };
}

async function simulateOutage(fileCount: number): Promise<Calls> {
  const sim = await createSimulation({ seed: 1 });
  let [calls, isDown] = [0, true];
  const countCalls = async (action: () => Promise<unknown>): Promise<number> => {
    const before = calls;
    await action();
    return calls - before;
  };
  const sweep = (): Promise<void> => sim.lambda.invoke('sweep', {}).then(() => sim.scheduler.sleep(MINUTE));
  const countFiles = (test: (row: Record<string, string>) => unknown): number =>
    sim.dynamodb.listRows().filter((row) => row.copyStatus && test(row)).length;
  sim.getRequestFault = (call: { service: string; operation: string; bucket?: string }) => {
    calls++;
    return isDown && call.bucket === 'replica' ? { failBefore: createErrorResponse(call, UNAVAILABLE) } : undefined;
  };

  return sim.runScenario(async () => {
    const confirmAll = await uploadBacklog(sim, fileCount);
    const parking = await countCalls(() => confirmAll().then(() => sim.scheduler.sleep(MINUTE)));
    if (countFiles(({ duePk }) => duePk?.startsWith('parked')) !== fileCount)
      throw new Error('Expected every file to be parked.');
    const whileDown = await countCalls(async () => {
      for (let swept = 0; swept < OUTAGE_SWEEPS; swept++) await sweep();
    });
    isDown = false;
    const draining = await countCalls(async () => {
      for (let swept = 0; countFiles(({ copyStatus }) => copyStatus === 'REPLICATED') < fileCount; swept++) {
        if (swept === MAX_DRAIN_SWEEPS) throw new Error('The backlog did not drain.');
        await sweep();
      }
    });
    return {
      parking: parking / fileCount,
      perSweepWhileDown: whileDown / OUTAGE_SWEEPS,
      draining: draining / fileCount,
    };
  });
}

export async function measureOutage(): Promise<Row[]> {
  const [small, large] = [await simulateOutage(1000), await simulateOutage(10_000)];
  const formatGrowth = (name: keyof Calls): string => `${formatNumber(small[name])} → ${formatNumber(large[name])}`;
  const buildFlatRow = (workload: string, name: keyof Calls): Row => ({
    workload,
    value: formatGrowth(name),
    target: 'flat',
    met: large[name] <= small[name] * MAX_GROWTH_RATIO,
  });
  const perParkedFile = (large.perSweepWhileDown - small.perSweepWhileDown) / 9000;
  return [
    buildFlatRow('Calls per file to record and park it, from 1,000 to 10,000 files', 'parking'),
    {
      workload: 'Calls per parked file while the replica is down',
      value: `${formatNumber(perParkedFile)} (a sweep makes ${formatGrowth('perSweepWhileDown')} in all)`,
      target: '0',
      met: perParkedFile <= 0,
    },
    {
      ...buildFlatRow('Calls per file to drain', 'draining'),
      notes: 'The real handlers and SDK, on the simulated AWS of the tests.',
    },
  ];
}
