import { randomBytes } from 'node:crypto';
import { startStack } from '../../localstack/embedded/testing.ts';
import { putUpload } from '../../test/support/bytes.ts';
import { createCaller, createHttpTransport } from '../../test/support/caller.ts';
import type { BenchmarkContext } from '../lib/context.ts';
import { waitUntil } from '../lib/processes.ts';
import { measureMs, percentile } from '../lib/rounds.ts';
import type { Row } from '../lib/rows.ts';
import { formatMeasurement } from '../lib/tables.ts';
import { declareFiles } from './harness.ts';

const FILES = 40;

export async function measureLag(context: BenchmarkContext): Promise<Row[]> {
  const stack = await startStack();
  context.defer(stack.stop);
  const customer = createCaller(createHttpTransport(stack.url), stack.demoKey);
  const bytes = randomBytes(1_000_000);
  const lags: number[] = [];
  while (lags.length < FILES) {
    const { id, files } = await customer.call('createOrder', { files: declareFiles(1, bytes) });
    const isReplicated = async (): Promise<boolean> =>
      (await customer.call('getOrder', id)).files[0].replication?.status === 'REPLICATED';
    await putUpload(files[0].upload, bytes);
    lags.push(await measureMs(() => waitUntil(isReplicated, 'the file is replicated')));
  }
  const p95 = percentile(lags, 0.95);
  return [
    {
      workload: `From an acknowledged PUT to REPLICATED: ${FILES} files of 1 MB, one at a time`,
      value: `p95 ${formatMeasurement(p95, 'ms')}, median ${formatMeasurement(percentile(lags, 0.5), 'ms')}`,
      target: 'p95 under 1 s',
      met: p95 < 1000,
      notes: 'On an idle local stack, as a caller who polls the order sees it. S3 events and SQS are slower on AWS.',
    },
  ];
}
