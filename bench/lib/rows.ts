export interface SampleSummary {
  median: number;
  min: number;
  max: number;
}

export interface Candidate extends SampleSummary {
  name: string;
}

export interface Peer extends Candidate {
  /** How many times faster than this peer Tollgate should be. "Within 2x" is `1 / 2`. */
  target?: number;
}

/** Tollgate and its peers, measured in the same interleaved rounds. */
export interface TimedRow {
  workload: string;
  /** Lower is better for `ms`, higher for `/s`. */
  unit: 'ms' | '/s';
  tollgate: Candidate;
  peers: Peer[];
  notes?: string;
}

/** A single measurement, with an optional target. */
export interface CountedRow {
  workload: string;
  value: string;
  /** Replaces a long `value` in docs/benchmarks.md. */
  summary?: string;
  target?: string;
  met?: boolean;
  notes?: string;
}

export type Row = TimedRow | CountedRow;

export interface Benchmark {
  /** As in `npm run bench -- NAME`. */
  name: string;
  /** The heading above its rows in the terminal. */
  title: string;
  /** Releases every process and file that it creates. */
  run(options: { rounds: number }): Promise<Row[]>;
}

export const isTimed = (row: Row): row is TimedRow => 'peers' in row;

/** Greater than 1 if Tollgate is faster. */
export function getSpeedup({ unit, tollgate }: TimedRow, peer: Peer): number {
  return unit === 'ms' ? peer.median / tollgate.median : tollgate.median / peer.median;
}

export function meetsTarget(row: TimedRow, peer: Peer): boolean | undefined {
  return peer.target === undefined ? undefined : getSpeedup(row, peer) >= peer.target;
}
