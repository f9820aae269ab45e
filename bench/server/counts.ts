import { Tollgate } from '../../client/node/index.ts';
import { splitIntoChunks } from '../../lambda/lib/arrays.ts';
import { mapConcurrently } from '../../lambda/lib/concurrency.ts';
import { startStack } from '../../localstack/embedded/testing.ts';
import { startFaultProxy } from '../../test/support/fault-proxy.ts';
import type { Harness } from '../../test/support/harness.ts';
import type { BenchmarkContext } from '../lib/context.ts';
import type { CountedRow, Row } from '../lib/rows.ts';
import { formatNumber } from '../lib/tables.ts';
import { assertReplicated, startHarness, upload } from './harness.ts';
import { measureUsage, type Usage } from './meter.ts';

export const MAX_GROWTH_RATIO = 1.1;
const NOTES =
  'Counted through SDK middleware, so these hold on AWS too. Flat means that neither the calls nor the capacity ' +
  'units, read and write together, grow by over a tenth. Each file after the hundredth costs one more read unit, ' +
  'because its URL is signed by a later call.';

function buildExactRow(workload: string, count: number, target: number): CountedRow {
  return { workload, value: formatNumber(count), target: `${target}`, met: count === target };
}

type UsageTotals = Record<'calls' | 'write units' | 'read units', number>;

function toUsageTotals({ calls, writeUnits, readUnits }: Usage, per = 1): UsageTotals {
  return { calls: calls.length / per, 'write units': writeUnits / per, 'read units': readUnits / per };
}

function buildGrowthRow(workload: string, small: UsageTotals, large: UsageTotals): CountedRow {
  const names = Object.keys(small) as (keyof UsageTotals)[];
  const value = names.map((name) => `${formatNumber(small[name])} → ${formatNumber(large[name])} ${name}`).join(', ');
  const units = (totals: UsageTotals): number => totals['write units'] + totals['read units'];
  const met = large.calls <= small.calls * MAX_GROWTH_RATIO && units(large) <= units(small) * MAX_GROWTH_RATIO;
  return { workload, value, target: 'flat', met, notes: NOTES };
}

async function countApiCalls(context: BenchmarkContext): Promise<CountedRow> {
  const stack = await startStack();
  context.defer(stack.stop);
  const link = await startFaultProxy(stack);
  context.defer(link.close);
  const files = Array.from({ length: 100 }, (_, index) => new File(['solid'], `${index}.stl`));
  await new Tollgate({ url: link.url, key: stack.demoKey }).submit({ files });
  await stack.stop();
  return buildExactRow(
    'API calls that the SDK makes for an order of 100 files',
    link.seen.length - link.named('PUT').length,
    2,
  );
}

async function countConfirmRoundTrips(harness: Harness): Promise<CountedRow[]> {
  const customer = await harness.createCustomer();
  const { id } = await harness.createUploadedOrder(customer);
  await harness.ingest();
  const confirm = (): Promise<unknown> => customer.call('confirmOrder', id);
  await confirm();
  const next = await harness.createUploadedOrder(customer);
  await harness.ingest();
  const first = await measureUsage(harness, () => customer.call('confirmOrder', next.id));
  const repeat = await measureUsage(harness, confirm);
  await harness.drainQueues();
  return [
    buildExactRow('Round trips to AWS, one after another, in a confirm whose files are recorded', first.roundTrips, 3),
    buildExactRow('The same for a repeated confirm', repeat.roundTrips, 1),
  ];
}

async function measurePerFileUsage(harness: Harness): Promise<CountedRow[]> {
  const customer = await harness.createCustomer();
  const meterOrder = (files: number): Promise<Usage> =>
    measureUsage(harness, async () => {
      const { id } = await upload(harness, customer, files);
      await harness.drainQueues();
      await customer.call('confirmOrder', id);
      await harness.drainQueues();
      await assertReplicated(customer, id);
    });
  const [small, large] = [await meterOrder(100), await meterOrder(1000)];
  const dataTransferCalls = large.calls.filter(
    ({ operation, input }) =>
      /^(GetObject|PutObject|UploadPart)$/.test(operation) && `${input.Key}`.startsWith('orders/'),
  );
  return [
    buildExactRow(
      'Requests that carry file bytes through a function, when both stores are S3',
      dataTransferCalls.length,
      0,
    ),
    buildGrowthRow('Per file, from 100 to 1,000 files an order', toUsageTotals(small, 100), toUsageTotals(large, 1000)),
  ];
}

/** The orders are copies of three real ones: one waiting, one processing and one completed. */
async function measureIdleSweep(harness: Harness): Promise<CountedRow> {
  const customer = await harness.createCustomer();
  await harness.createUploadedOrder(customer);
  await harness.createConfirmedOrder(customer);
  await harness.admin.call('completeOrder', (await harness.createConfirmedOrder(customer)).id);
  await harness.drainQueues();
  await harness.advanceAndSweep(5);
  const originals: { pk: string; id: string }[] = (await harness.scanRows()).filter(
    ({ sk }: { sk: string }) => sk === '#ORDER',
  );
  const cloneOrder = (number: number): object => {
    const original = originals[number % originals.length];
    return JSON.parse(JSON.stringify(original).replaceAll(`${original?.id}`, `ord_${`${number}`.padStart(32, '0')}`));
  };
  async function measureSweep(orders: number, existingCount: number): Promise<UsageTotals> {
    const puts = Array.from({ length: orders - existingCount }, (_, at) => ({
      PutRequest: { Item: cloneOrder(existingCount + at) },
    }));
    await mapConcurrently(splitIntoChunks(puts, 25), (batch) =>
      harness.table.batchWrite({ RequestItems: { [harness.names.table]: batch } }),
    );
    return toUsageTotals(await measureUsage(harness, () => harness.invoke('sweep', {})));
  }
  const small = await measureSweep(1000, originals.length);
  return buildGrowthRow('Per idle sweep, from 1,000 to 10,000 orders', small, await measureSweep(10_000, 1000));
}

export async function measureCounts(context: BenchmarkContext): Promise<Row[]> {
  const harness = await startHarness(context);
  return [
    await countApiCalls(context),
    ...(await countConfirmRoundTrips(harness)),
    ...(await measurePerFileUsage(harness)),
    await measureIdleSweep(await startHarness(context)),
  ];
}
