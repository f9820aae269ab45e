import { randomFillSync } from 'node:crypto';
import { mkdtempDisposableSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { splitRange } from '../../client/upload/source.ts';
import { MiB } from '../../contract/limits.ts';
import type { Benchmark, Row } from './rows.ts';

/** A temporary directory, and cleanup callbacks that run in reverse order before it is removed. */
export interface BenchmarkContext {
  directory: string;
  defer(stop: () => unknown): void;
}

export function defineBenchmark(
  name: string,
  title: string,
  measure: (context: BenchmarkContext, rounds: number) => Promise<Row[]>,
): Benchmark {
  async function run({ rounds }: { rounds: number }): Promise<Row[]> {
    await using resources = new AsyncDisposableStack();
    const { path, remove } = resources.use(mkdtempDisposableSync(join(tmpdir(), 'tollgate-bench-')));
    // Ctrl-C calls `process.exit`, which skips disposal.
    process.once('exit', remove);
    resources.defer(() => void process.off('exit', remove));
    return await measure(
      { directory: path, defer: (stop) => resources.defer(async () => void (await stop())) },
      rounds,
    );
  }
  return { name, title, run };
}

function* generateRandomChunks(sizeBytes: number): Generator<Buffer> {
  const buffer = Buffer.allocUnsafe(Math.min(sizeBytes, 4 * MiB));
  for (const slice of splitRange({ start: 0, sizeBytes }, buffer.length))
    yield randomFillSync(buffer).subarray(0, slice.sizeBytes);
}

/** Flushes the files, so that their write-back is not measured. */
export async function writeRandomFiles(
  { directory }: BenchmarkContext,
  count: number,
  sizeBytes: number,
): Promise<string[]> {
  const outputDirectory = join(directory, `${count}x${sizeBytes}`);
  await mkdir(outputDirectory);
  const paths = Array.from({ length: count }, (_, index) => join(outputDirectory, `${index}.bin`));
  for (const path of paths) await writeFile(path, generateRandomChunks(sizeBytes), { flush: true });
  return paths;
}
