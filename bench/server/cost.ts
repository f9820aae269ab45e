import { type FunctionName, functions } from '../../contract/topology.ts';
import { sum } from '../../lambda/lib/arrays.ts';
import type { BenchmarkContext } from '../lib/context.ts';
import type { CountedRow, Row } from '../lib/rows.ts';
import { assertReplicated, startHarness, upload } from './harness.ts';
import { measureUsage, type Usage } from './meter.ts';

/** US dollars a million, in us-east-1. */
const PRICES = {
  ...{ httpApi: 1, restApi: 3.5, s3Write: 5, s3Read: 0.4, sqs: 0.4 },
  ...{ invocation: 0.2, gbSecond: 13.3334, writeUnit: 0.625, readUnit: 0.125 },
};
const INVOCATION_MS = 50;
const REPLICATE_MS = 500;
const ORDERS_PER_SEGMENT = 10;
const TARGET_DOLLARS = 0.085;
const NOTES =
  'The calls are counted and the rest is arithmetic, not a bill. Prices are per million in us-east-1: S3 writes ' +
  `$${PRICES.s3Write} and reads $${PRICES.s3Read}, SQS $${PRICES.sqs}, write units $${PRICES.writeUnit}, read units ` +
  `$${PRICES.readUnit}, invocations $${PRICES.invocation} and GB-seconds $${PRICES.gbSecond}. API calls cost ` +
  `$${PRICES.restApi} on the REST API that is deployed, and $${PRICES.httpApi} on an HTTP API. An ` +
  `invocation is assumed to take ${INVOCATION_MS} ms, or ${REPLICATE_MS} ms for \`replicate\`, with ` +
  `${functions.api.memoryMb} MB for \`api\` and ${functions.replicate.memoryMb} MB for the others. Capacity units ` +
  'come from the real items, with transactions doubled and index writes added. Except in one row, orders ' +
  'share no batch, segment or cached key. Storage, transfer, logs and webhooks are left out.';

const getGbSeconds = (name: FunctionName): number =>
  (functions[name].memoryMb / 1024) * ((name === 'replicate' ? REPLICATE_MS : INVOCATION_MS) / 1000);

/** `direct` counts the callers' own S3 and SQS requests. Returns US dollars per 1,000 orders, by service. */
function computeCosts(
  usage: Usage,
  direct: { puts?: number; gets?: number; sqs?: number },
  apiPrice: number,
  orderCount: number,
): Record<string, number> {
  const { calls, invocations } = usage;
  const s3 = calls.filter(({ service }) => service === 's3');
  const s3Reads = s3.filter(({ operation }) => /^(Get|Head)/.test(operation)).length;
  // Lambda's trigger receives each batch, and deletes it.
  const triggered = 2 * invocations.filter(({ name }) => name === 'replicate' || name === 'deliver').length;
  const perMillion = {
    API: invocations.filter(({ records }) => records === 0).length * apiPrice,
    Lambda: sum(invocations.map(({ name }) => PRICES.invocation + getGbSeconds(name) * PRICES.gbSecond)),
    DynamoDB: usage.writeUnits * PRICES.writeUnit + usage.readUnits * PRICES.readUnit,
    S3: (s3.length - s3Reads + (direct.puts ?? 0)) * PRICES.s3Write + (s3Reads + (direct.gets ?? 0)) * PRICES.s3Read,
    SQS: (calls.filter(({ service }) => service === 'sqs').length + triggered + (direct.sqs ?? 0)) * PRICES.sqs,
  };
  return Object.fromEntries(
    Object.entries(perMillion).map(([service, dollars]) => [service, dollars / orderCount / 1000]),
  );
}

function buildCostRows(
  workload: string,
  usage: Usage,
  direct: Parameters<typeof computeCosts>[1],
  { target, orderCount = 1 }: { target?: number; orderCount?: number } = {},
): CountedRow[] {
  const formatDollars = (dollars: number): string => `$${dollars.toFixed(4)}`;
  const byService = computeCosts(usage, direct, PRICES.httpApi, orderCount);
  const total = sum(Object.values(byService));
  const onRest = sum(Object.values(computeCosts(usage, direct, PRICES.restApi, orderCount)));
  const shares = Object.entries(byService).map(([service, dollars]) => `${service} ${formatDollars(dollars)}`);
  const counts = `${usage.invocations.length} invocations, ${usage.writeUnits} write and ${usage.readUnits} read units`;
  const targetFields = target && { target: `$${target}`, met: onRest <= target };
  return [
    {
      workload,
      value: `${formatDollars(onRest)} (${formatDollars(total)} on an HTTP API)`,
      ...targetFields,
      notes: NOTES,
    },
    {
      workload: '… of which',
      value: `${shares.join(', ')}; ${orderCount === 1 ? 'an order takes' : `${orderCount} orders take`} ${counts}`,
    },
  ];
}

export async function measureCost(context: BenchmarkContext): Promise<Row[]> {
  const harness = await startHarness(context);
  const [customer, worker] = [await harness.createCustomer({ credits: 100 }), await harness.createWorker()];
  let orderId = '';

  /** The orders are confirmed within one second, so they share a segment of the journal and nothing else. */
  function meterOrders(beforeConfirm: () => Promise<unknown>, orderCount = 1): Promise<Usage> {
    return measureUsage(harness, async () => {
      for (let index = 0; index < orderCount; index++) {
        orderId = (await upload(harness, customer, 2)).id;
        await beforeConfirm();
        await customer.call('confirmOrder', orderId);
        await harness.drainQueues();
      }
      await harness.flushJournal();
      // The manifest task retries if it ran concurrently with the copies.
      harness.clock.advance(15_000);
      await harness.drainQueues();
    }).finally(() => assertReplicated(harness.admin, orderId));
  }

  await harness.flushJournal();
  const eventsFirst = await meterOrders(harness.drainQueues);
  const confirmFirst = await meterOrders(async () => {});
  const batched = await meterOrders(harness.drainQueues, ORDERS_PER_SEGMENT);
  const job = await measureUsage(harness, async () => {
    await worker.call('listDownloads', orderId);
    await worker.call('completeOrder', orderId);
    await harness.flushJournal();
    await harness.drainQueues();
  });
  const workload =
    '1,000 two-file orders, uploaded, confirmed, replicated, journalled and queued for the worker, one at a time';
  return [
    ...buildCostRows(workload, eventsFirst, { puts: 2 }, { target: TARGET_DOLLARS }),
    ...buildCostRows(
      "The same, when confirm comes before S3's events",
      confirmFirst,
      { puts: 2 },
      { target: TARGET_DOLLARS },
    ),
    ...buildCostRows(
      `The same at ${ORDERS_PER_SEGMENT} orders a second`,
      batched,
      { puts: 2 * ORDERS_PER_SEGMENT },
      {
        target: TARGET_DOLLARS,
        orderCount: ORDERS_PER_SEGMENT,
      },
    ),
    ...buildCostRows('A worker then takes each job, downloads its files and completes it', job, { gets: 2, sqs: 2 }),
  ];
}
