import type { Candidate, SampleSummary } from './rows.ts';

/** Runs the workload once and returns its measurement. Setup and cleanup go here too, outside `measureMs`. */
export type Trial = (isWarmUp: boolean) => Promise<number>;

export async function measureMs(workload: () => unknown): Promise<number> {
  const started = performance.now();
  await workload();
  return performance.now() - started;
}

/** Nearest-rank method, so the result is always one of `samples`. */
export function percentile(samples: number[], fraction: number): number {
  return samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * fraction) - 1] ?? Number.NaN;
}

export function summarizeSamples(samples: number[]): SampleSummary {
  return { median: percentile(samples, 0.5), min: Math.min(...samples), max: Math.max(...samples) };
}

/**
 * Runs every trial once a round, after a round of warm-up. Each round starts with a different one.
 * Those named in `infrequentNames`, which are slow and have no target, run in every third round only.
 *
 * @example
 * const { Tollgate, rclone } = await runInterleaved({ Tollgate: () => measureMs(drain), rclone: () => measureMs(copy) }, rounds);
 * return [{ workload: '20 files', unit: 'ms', tollgate: Tollgate, peers: [{ ...rclone, target: 1 }] }];
 */
export async function runInterleaved<Name extends string>(
  trials: Record<Name, Trial>,
  rounds: number,
  infrequentNames: NoInfer<Name>[] = [],
): Promise<Record<Name, Candidate>> {
  const entries = Object.entries<Trial>(trials).map(([name, trial]) => ({ name, trial, samples: [] as number[] }));
  for (const { trial } of entries) await trial(true);
  for (let round = 0; round < rounds; round++) {
    const due = entries.filter(({ name }) => round % 3 === 0 || !infrequentNames.includes(name as Name));
    const first = round % due.length;
    for (const { trial, samples } of [...due.slice(first), ...due.slice(0, first)]) samples.push(await trial(false));
  }
  const candidates = entries.map(({ name, samples }) => [name, { name, ...summarizeSamples(samples) }]);
  return Object.fromEntries(candidates);
}
