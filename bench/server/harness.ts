import { S3 } from '@aws-sdk/client-s3';
import type { Order } from '../../contract/types/orders.ts';
import { systemClock } from '../../lambda/lib/clock.ts';
import { mapConcurrently } from '../../lambda/lib/concurrency.ts';
import { declareFile, hashCrc32 } from '../../test/support/bytes.ts';
import type { Caller } from '../../test/support/caller.ts';
import { createTestHarness, type Harness } from '../../test/support/harness.ts';
import { credentials, region, startMinio } from '../../test/support/servers.ts';
import type { BenchmarkContext } from '../lib/context.ts';

export async function startHarness(context: BenchmarkContext, options?: object): Promise<Harness> {
  const harness = await createTestHarness(options);
  context.defer(harness.close);
  return harness;
}

export const startRealTimeHarness = (context: BenchmarkContext, options?: object): Promise<Harness> =>
  startHarness(context, { clock: systemClock, ...options });

/** Starts one MinIO for the primary and one for the replica, each in the subdirectory of that name. */
export async function startMinioHarness(
  context: BenchmarkContext,
): Promise<{ harness: Harness; primary: string; replica: string }> {
  async function start(Bucket: string): Promise<string> {
    const { endpoint, close } = await startMinio(`${context.directory}/${Bucket}`);
    context.defer(close);
    await new S3({ endpoint, region, credentials: { ...credentials }, forcePathStyle: true }).createBucket({ Bucket });
    return endpoint;
  }
  const [primary, replica] = [await start('primary'), await start('replica')];
  const settings = { replica: { endpoint: replica, bucket: 'replica' } };
  return {
    harness: await startRealTimeHarness(context, { settings, env: { AWS_ENDPOINT_URL_S3: primary } }),
    primary,
    replica,
  };
}

/** With a checksum, as the SDK declares them. */
export const declareFiles = (count: number, bytes: Uint8Array | string): object[] =>
  Array.from({ length: count }, (_, index) => declareFile(`scan-${index}.stl`, bytes, { crc32: hashCrc32(bytes) }));

/** Creates an order and sends its files. No event is delivered. */
export async function upload(
  harness: Pick<Harness, 'put'>,
  customer: Caller,
  count: number,
  bytes: Uint8Array | string = 'solid',
  input?: object,
): Promise<Order> {
  const order: Order = await customer.call('createOrder', { files: declareFiles(count, bytes), ...input });
  const unsigned = order.files.filter((file) => !file.upload).map(({ id }) => ({ id }));
  const signed = unsigned.length > 0 ? (await customer.call('signUploads', order.id, { files: unsigned })).files : [];
  const uploads = [...order.files, ...signed].flatMap((file) => file.upload ?? []);
  const statuses = await mapConcurrently(uploads, (each) => harness.put(each, bytes));
  if (statuses.some((status) => status !== 200)) throw new Error('An upload returned a status other than 200.');
  return order;
}

/** Delivers the replication queue as Lambda's trigger does, at most `maxConcurrency` batches at once. */
export async function drainReplicationQueue(harness: Harness): Promise<void> {
  const poll = async (): Promise<void> => {
    while (await harness.deliverBatch('replication'));
  };
  await Promise.all(Array.from({ length: harness.settings.replication.maxConcurrency }, poll));
}

export async function assertReplicated(admin: Caller, orderId: string): Promise<void> {
  const { files }: Order = await admin.call('getOrder', orderId);
  const left = files.filter(({ replication }) => replication?.status !== 'REPLICATED');
  if (left.length > 0) throw new Error(`${left.length} files are not replicated: ${JSON.stringify(left[0])}`);
}
