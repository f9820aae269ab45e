import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { DEV_FILE_NAME } from '../../contract/dev-file.ts';
import { GiB, limits } from '../../contract/limits.ts';
import { resolvePackagePath } from '../../localstack/embedded/runner/package-files.ts';
import { type Stack, startStack } from '../../localstack/embedded/testing.ts';
import { type BenchmarkContext, writeRandomFiles } from '../lib/context.ts';
import { readMemoryMb, waitUntil } from '../lib/processes.ts';
import { measureMs, runInterleaved } from '../lib/rounds.ts';
import type { CountedRow } from '../lib/rows.ts';
import { formatMeasurement, formatNumber } from '../lib/tables.ts';
import { runCli } from './cli.ts';
import { waitUntilReplicated } from './environment.ts';
import { buildMemoryRow, measureIdleMb } from './memory.ts';
import { verifyCopies } from './verify-copies.ts';

const READY_WITHIN_MS = 3000;

async function measureNpmStart({ directory }: BenchmarkContext): Promise<number> {
  const data = await mkdtemp(join(directory, 'data-'));
  // A separate process group, because npm's shell does not forward signals.
  const npm = spawn('npm', ['start', '--', '--port=0', `--data=${data}`], {
    cwd: resolvePackagePath('.'),
    detached: true,
  });
  try {
    return await measureMs(() => waitUntil(() => existsSync(join(data, DEV_FILE_NAME)), '`npm start` is ready'));
  } finally {
    process.kill(-(npm.pid as number), 'SIGKILL');
    await once(npm, 'close');
  }
}

async function measureStartup(context: BenchmarkContext, rounds: number): Promise<CountedRow> {
  const { median, min, max } = (await runInterleaved({ start: () => measureNpmStart(context) }, rounds)).start;
  const value = `${formatMeasurement(median, 'ms')} (${formatNumber(min)}–${formatNumber(max)})`;
  const target = formatMeasurement(READY_WITHIN_MS, 'ms');
  return { workload: '`npm start` on an empty directory, until ready', value, target, met: median <= READY_WITHIN_MS };
}

async function measureUpload(
  context: BenchmarkContext,
  stack: Stack,
  description: string,
  paths: string[],
): Promise<CountedRow[]> {
  const { output } = runCli({ ...context, api: { url: stack.url, key: stack.demoKey } }, [
    'upload',
    '--json',
    ...paths,
  ]);
  const uploadMs = await measureMs(() => output);
  const replicationMs = await measureMs(() => waitUntilReplicated(stack));
  const value = `confirmed in ${formatMeasurement(uploadMs, 'ms')}, replicated ${formatMeasurement(replicationMs, 'ms')} later`;
  return [
    { workload: `\`tollgate upload\` of ${description}`, value },
    await verifyCopies(stack, JSON.parse(await output), paths),
  ];
}

export async function measureLocalStack(context: BenchmarkContext, rounds: number): Promise<CountedRow[]> {
  const start = await measureStartup(context, rounds);
  const stack = await startStack();
  context.defer(stack.stop);
  const idleMb = await measureIdleMb(stack.pid);
  return [
    start,
    ...(await measureUpload(context, stack, 'one 1 GiB file', await writeRandomFiles(context, 1, GiB))),
    buildMemoryRow('Peak memory of the stack meanwhile', idleMb, readMemoryMb(stack.pid, 'VmHWM')),
    ...(await measureUpload(
      context,
      stack,
      '1,000 files of 20 KB',
      await writeRandomFiles(context, limits.filesPerOrder, 20_000),
    )),
  ];
}
