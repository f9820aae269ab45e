import { percentile } from '../lib/rounds.ts';
import type { CountedRow } from '../lib/rows.ts';
import { formatMeasurement } from '../lib/tables.ts';

type Milliseconds = Record<string, number>;

/** Named durations, collected over the rounds and reported as medians. */
export class Breakdown {
  readonly #samples = new Map<string, number[]>();

  add(amounts: Milliseconds, since: Milliseconds = {}): void {
    for (const [name, ms] of Object.entries(amounts)) {
      this.#samples.set(name, [...(this.#samples.get(name) ?? []), Math.round(ms - (since[name] ?? 0))]);
    }
  }

  row(workload: string): CountedRow {
    const medians = [...this.#samples].map(([name, samples]) => ({ name, ms: percentile(samples, 0.5) }));
    const shares = medians.filter(({ ms }) => ms > 0).map(({ name, ms }) => `${name} ${formatMeasurement(ms, 'ms')}`);
    return { workload, value: shares.join(', ') };
  }
}
