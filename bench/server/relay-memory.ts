import { randomBytes } from 'node:crypto';
import { MiB } from '../../contract/limits.ts';
import type { BenchmarkContext } from '../lib/context.ts';
import type { Row } from '../lib/rows.ts';
import { formatNumber } from '../lib/tables.ts';
import { getBundlePath, invokeInNewProcess } from './fresh-process.ts';
import { assertReplicated, startMinioHarness, upload } from './harness.ts';

const LIMIT_MB = 256;
const BATCHES = [
  { workload: 'One file of 512 MiB', count: 1, sizeBytes: 512 * MiB },
  { workload: 'A full batch: ten files of 32 MiB', count: 10, sizeBytes: 32 * MiB },
];

export async function measureRelayMemory(context: BenchmarkContext): Promise<Row[]> {
  const { harness } = await startMinioHarness(context);
  const customer = await harness.createCustomer();
  const notes = `Peak resident memory of a Node ${process.versions.node} process that runs the built \`replicate\` bundle.`;
  const rows: Row[] = [];
  for (const { workload, count, sizeBytes } of BATCHES) {
    harness.handlers.replicate = async (event: object) => {
      const { response, peakMb } = await invokeInNewProcess(harness.env, getBundlePath('replicate'), event);
      rows.push({
        workload,
        value: `${formatNumber(peakMb)} MB`,
        target: `under ${LIMIT_MB} MB`,
        met: peakMb < LIMIT_MB,
        notes,
      });
      return response;
    };
    const { id } = await upload(harness, customer, count, Buffer.alloc(sizeBytes, randomBytes(MiB)));
    await harness.ingest();
    await harness.deliverBatch('replication');
    await assertReplicated(harness.admin, id);
  }
  return rows;
}
