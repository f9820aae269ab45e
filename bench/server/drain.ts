import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdir, rm } from 'node:fs/promises';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { functions } from '../../contract/topology.ts';
import { requeueCopies } from '../../lambda/files/requeue-copies.ts';
import { isStored } from '../../lambda/model/file.ts';
import { findOrderWithFiles } from '../../lambda/model/order-queries.ts';
import { createServices } from '../../lambda/services.ts';
import { FunctionLog } from '../../localstack/embedded/runner/function-log.ts';
import { LocalFunction } from '../../localstack/embedded/runner/local-function.ts';
import type { Harness } from '../../test/support/harness.ts';
import { credentials, region } from '../../test/support/servers.ts';
import type { BenchmarkContext } from '../lib/context.ts';
import { cpuMs } from '../lib/processes.ts';
import { measureMs, percentile, runInterleaved } from '../lib/rounds.ts';
import type { Row } from '../lib/rows.ts';
import { formatMeasurement } from '../lib/tables.ts';
import { getBundlePath } from './fresh-process.ts';
import { assertReplicated, drainReplicationQueue, startMinioHarness, upload } from './harness.ts';

const BACKLOGS = [
  { workload: 'Draining 20 files of 5 MB', count: 20, sizeBytes: 5_000_000, target: 1 },
  { workload: 'Draining 500 files of 20 KB', count: 500, sizeBytes: 20_000, target: 1 / 2 },
];
const TRANSFERS = 16;
const NOTES =
  'From one MinIO to another. Tollgate is the built `replicate` bundle, warm, in one thread, from a full queue to ' +
  'the last message deleted; it checks each CRC32, and the emulators for SQS and DynamoDB run on the same cores. ' +
  `rclone makes ${TRANSFERS} transfers at once, and its time includes starting it. On large files a quarter of ` +
  "Tollgate's time is the MD5 that it computes for the replica to check, and most of the rest is moving bytes " +
  'through its one thread; on AWS each batch has a processor of its own.';

function useBuiltReplicate(context: BenchmarkContext, harness: Harness): void {
  const log = new FunctionLog(join(context.directory, 'functions.log'));
  const bundle = { name: 'replicate', bundleFile: getBundlePath('replicate') };
  const replicate = new LocalFunction({ ...functions.replicate, ...bundle, environment: harness.env, log });
  context.defer(() => replicate.close().then(() => log.close()));
  harness.handlers.replicate = (event: object) => replicate.invoke(event);
}

function copyWithRclone(primary: string, replica: string, directory: string): Promise<unknown> {
  const remote = (endpoint: string, bucket: string): string => `:s3,endpoint='${endpoint}':${bucket}/${directory}`;
  const store = ['--s3-provider=Minio', `--s3-region=${region}`, '--s3-no-check-bucket', `--config=${devNull}`];
  const env = {
    PATH: process.env.PATH,
    RCLONE_S3_ACCESS_KEY_ID: credentials.accessKeyId,
    RCLONE_S3_SECRET_ACCESS_KEY: credentials.secretAccessKey,
  };
  const copy = ['copy', remote(primary, 'primary'), remote(replica, 'replica'), `--transfers=${TRANSFERS}`];
  return promisify(execFile)('rclone', [...copy, ...store], { env });
}

/** The emulators and the queue trigger run on this process's main thread. */
function readCpuUsage(): { replicate: number; emulators: number } {
  const emulators = cpuMs(process.pid, process.pid);
  return { replicate: cpuMs(process.pid) - emulators, emulators };
}

export async function drainBacklog(context: BenchmarkContext, rounds: number): Promise<Row[]> {
  const { harness, primary, replica } = await startMinioHarness(context);
  useBuiltReplicate(context, harness);
  const services = createServices({ env: harness.env });
  const customer = await harness.createCustomer();
  const rows: Row[] = [];
  for (const { workload, count, sizeBytes, target } of BACKLOGS) {
    const { id } = await upload(harness, customer, count, randomBytes(sizeBytes));
    await harness.invoke('ingest', { Records: harness.s3Events.splice(0) });

    /** Deletes on disk, because MinIO would finish a deletion in the background, during the next trial. */
    async function timeCopy(copy: () => Promise<unknown>): Promise<number> {
      const ms = await measureMs(copy);
      const copies = join(context.directory, 'replica/replica/orders', id);
      if ((await readdir(copies)).length !== count)
        throw new Error('The replica has fewer objects than the order has files.');
      await rm(copies, { recursive: true });
      return ms;
    }

    const cpu = { replicate: [] as number[], emulators: [] as number[] };
    async function Tollgate(isWarmUp: boolean): Promise<number> {
      const files = isWarmUp ? [] : ((await findOrderWithFiles(services, id))?.inputs.filter(isStored) ?? []);
      await requeueCopies(services, files, { replicaEtag: undefined, replicatedAt: undefined });
      const before = readCpuUsage();
      const ms = await timeCopy(() => drainReplicationQueue(harness));
      const after = readCpuUsage();
      cpu.replicate.push(after.replicate - before.replicate);
      cpu.emulators.push(after.emulators - before.emulators);
      await assertReplicated(harness.admin, id);
      return ms;
    }

    const rclone = (): Promise<number> => timeCopy(() => copyWithRclone(primary, replica, `orders/${id}`));
    const times = await runInterleaved({ Tollgate, rclone }, rounds);
    const [replicateMs, emulatorsMs] = [cpu.replicate, cpu.emulators].map((ms) =>
      formatMeasurement(percentile(ms, 0.5), 'ms'),
    );
    const profile = `${workload} took ${replicateMs} of CPU time in \`replicate\`, and ${emulatorsMs} in the emulators.`;
    const notes = rows.length === 0 ? `${NOTES}\n\n${profile}` : profile;
    rows.push({ workload, unit: 'ms', tollgate: times.Tollgate, peers: [{ ...times.rclone, target }], notes });
  }
  return rows;
}
