import { join } from 'node:path';
import { Tollgate } from '../../client/node/index.ts';
import { GiB, getPartSize } from '../../contract/limits.ts';
import type { Order } from '../../contract/types/orders.ts';
import { startMinio } from '../../test/support/servers.ts';
import { type BenchmarkContext, writeRandomFiles } from '../lib/context.ts';
import { readMemoryMb, waitUntil } from '../lib/processes.ts';
import { measureMs } from '../lib/rounds.ts';
import type { Row } from '../lib/rows.ts';
import { formatNumber } from '../lib/tables.ts';
import { type CliRun, runCli } from './cli.ts';
import { startOnMinio, waitUntilReplicated } from './environment.ts';
import { buildMemoryRow, MAX_MEMORY_MB, measureIdleMb, measurePeakMb } from './memory.ts';
import { verifyCopies } from './verify-copies.ts';

const SIZE_BYTES = 6 * GiB;
const PARTS = SIZE_BYTES / getPartSize(SIZE_BYTES);

const seconds = (ms: number): string => `${formatNumber(ms / 1000)} s`;

async function storedParts(owner: Tollgate): Promise<number> {
  const [waiting] = (await owner.listOrders()).items;
  const [file] = waiting ? (await owner.getOrder(waiting.id)).files : [];
  if (!waiting || !file) return 0;
  const { files } = await owner.signUploads(waiting.id, { files: [{ id: file.id, parts: [] }] });
  return files[0]?.storedParts?.length ?? 0;
}

export async function measureHugeFile(context: BenchmarkContext): Promise<Row[]> {
  const paths = await writeRandomFiles(context, 1, SIZE_BYTES);
  const minio = await startMinio(join(context.directory, 'minio'));
  context.defer(minio.close);
  const stack = await startOnMinio(context, minio.url);
  const api = { url: stack.url, key: stack.demoKey };
  const owner = new Tollgate(api);
  const idleMb = await measureIdleMb(stack.pid);
  const upload = (): CliRun => runCli({ ...context, api }, ['upload', '--json', ...paths]);

  const first = upload();
  const firstPeakMb = measurePeakMb(first.child);
  const halfStored = waitUntil(async () => (await storedParts(owner)) >= PARTS / 2, 'half is stored', 500);
  const firstMs = await measureMs(() => Promise.race([halfStored, first.output]));
  first.child.kill('SIGKILL');
  await first.output;
  const keptParts = await storedParts(owner);

  const second = upload();
  const secondPeakMb = measurePeakMb(second.child);
  const secondMs = await measureMs(() => second.output);
  const order: Order = JSON.parse(await second.output);
  const replicationMs = await measureMs(() => waitUntilReplicated(stack));

  const clientMb = Math.max(await firstPeakMb, await secondPeakMb);
  const orders = (await owner.listOrders()).items.length;
  const ledger = await owner.listLedger(order.accountId);
  const charges = ledger.items.filter(({ type }) => type === 'charge').length;
  return [
    {
      workload: '`tollgate upload`, until `kill -9`',
      value: `${seconds(firstMs)}, ${keptParts} of ${PARTS} parts stored`,
    },
    { workload: 'The same command again', value: seconds(secondMs) },
    { workload: 'Replication', value: seconds(replicationMs) },
    {
      workload: 'Orders and charges',
      value: `${orders} and ${charges}`,
      target: '1 and 1',
      met: orders === 1 && charges === 1,
    },
    await verifyCopies(stack, order, paths),
    {
      workload: 'Peak memory of the command, Node included',
      value: `${formatNumber(clientMb)} MB`,
      target: `under ${MAX_MEMORY_MB} MB`,
      met: clientMb < MAX_MEMORY_MB,
    },
    buildMemoryRow('Peak memory of the stack', idleMb, readMemoryMb(stack.pid, 'VmHWM')),
  ];
}
