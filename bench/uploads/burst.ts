import { randomBytes } from 'node:crypto';
import { Tollgate } from '../../client/node/index.ts';
import type { BenchmarkContext } from '../lib/context.ts';
import { measureMs, percentile, runInterleaved, type Trial } from '../lib/rounds.ts';
import type { Row } from '../lib/rows.ts';
import { Breakdown } from './breakdown.ts';
import { type BenchmarkEnvironment, startEnvironment } from './environment.ts';
import { uploadWithBetterUpload, uploadWithDualWrite, uploadWithTus } from './peers/clients.ts';

const UPLOADS = 20;
const SIZE_BYTES = 5_000_000;

/** Resolves at the last byte's acknowledgement. The confirm that follows still competes with the other uploads. */
function uploadWithTollgate(
  environment: BenchmarkEnvironment,
  data: Buffer,
  submissions: Promise<unknown>[],
): Promise<void> {
  return new Promise((resolve, reject) => {
    const submission = new Tollgate(environment.api).submit({
      files: [{ name: 'scan.bin', data }],
      onProgress: ({ files }) => files[0]?.stored && resolve(),
    });
    submission.catch(reject);
    submissions.push(submission);
  });
}

export async function measureBurst(context: BenchmarkContext, rounds: number): Promise<Row[]> {
  const environment = await startEnvironment(context, 'loopback');
  const files = Array.from({ length: UPLOADS }, () => randomBytes(SIZE_BYTES));
  const cpu = new Breakdown();

  const measureP95 = async (upload: (bytes: Buffer) => Promise<unknown>): Promise<number> =>
    percentile(await Promise.all(files.map((bytes) => measureMs(() => upload(bytes)))), 0.95);

  const peer =
    (upload: (peersUrl: string, bytes: Buffer) => Promise<unknown>): Trial =>
    async () => {
      const p95 = await measureP95((bytes) => upload(environment.peersUrl, bytes));
      await environment.finishPeerTrial(UPLOADS * SIZE_BYTES);
      return p95;
    };

  const results = await runInterleaved(
    {
      async 'Tollgate SDK'(isWarmUp) {
        const submissions: Promise<unknown>[] = [];
        const atStart = environment.cpuMs();
        const p95 = await measureP95((bytes) => uploadWithTollgate(environment, bytes, submissions));
        if (!isWarmUp) cpu.add(environment.cpuMs(), atStart);
        await Promise.all(submissions);
        await environment.finishTollgateTrial();
        return p95;
      },
      'A server that waits for both copies': peer(uploadWithDualWrite),
      tus: peer(uploadWithTus),
      'better-upload': peer(uploadWithBetterUpload),
    },
    rounds,
  );
  const peers = [
    { ...results['A server that waits for both copies'], target: 2.4 },
    { ...results.tus, target: 2 },
    { ...results['better-upload'], target: 1 / 1.5 },
  ];
  const workload = '20 uploads of 5 MB at once, p95';
  return [{ workload, unit: 'ms', tollgate: results['Tollgate SDK'], peers }, cpu.row('CPU until the last byte')];
}
