import type { Verdict } from '../../contract/types/inspection.ts';
import type { Order, OrderFile } from '../../contract/types/orders.ts';
import type { DownloadedFile } from '../node/download/types.ts';
import type { Uploadable } from '../node/sources.ts';

export interface InputFile extends OrderFile {
  /** Saves the file under `inputDirectory`, verifies it, and resolves to its absolute path. It is fetched only once. */
  download(): Promise<string>;
}

/** One attempt at a job or an inspection. Its directories are removed when the attempt ends. */
export interface WorkContext {
  order: Order;
  /** Aborts when the lease is lost, the job ends, or the worker releases it. The function's outcome is then ignored. */
  signal: AbortSignal;
  inputs: InputFile[];
  /** Downloads every input, concurrently. */
  downloadInputs(): Promise<DownloadedFile[]>;
  /** `fraction` is from 0 to 1. The customer sees `message`. Call it freely: the latest is sent once a second. */
  reportProgress(fraction: number, message?: string): void;
  /** For scratch files. It holds the other two directories. */
  directory: string;
  inputDirectory: string;
  /** Its regular files become the job's results. An inspection's are discarded. */
  outputDirectory: string;
}

export interface JobOutcome {
  /** Any JSON value of up to 16 KiB. */
  result?: unknown;
  /** The units that the job used. The rest of those that were paid for are refunded. */
  units?: number;
  /** Results in addition to the files in `outputDirectory`. */
  files?: Iterable<Uploadable>;
}

export interface WorkLogEntry {
  level: 'info' | 'warn';
  message: string;
  orderId?: string;
  error?: unknown;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a function with no return statement must be assignable.
export type WorkFunction<Outcome> = (context: WorkContext) => Outcome | void | Promise<Outcome | void>;

export interface WorkerOptions {
  /** Runs a paid job. A `PermanentError` fails and refunds it, and any other error retries it after a backoff. */
  handler?: WorkFunction<JobOutcome>;
  /** Checks and measures an order's files before the charge. They pass unless the verdict has `rejected`. */
  inspect?: WorkFunction<Verdict>;
  /** Maximum concurrent jobs. In `work`, as many inspections may run beside them. @default 1 */
  concurrency?: number;
  /** How long a job survives without a heartbeat, as in an API outage or after a crash. @default 300 */
  leaseSeconds?: number;
  /** The parent of each attempt's `directory`. @default os.tmpdir() */
  temporaryDirectory?: string;
  /** @default writes warnings to `console.error` */
  onLog?: (entry: WorkLogEntry) => void;
}

export interface WorkOptions extends WorkerOptions {
  /** @default every kind */
  kinds?: string[];
  /** Starts the shutdown: nothing more is claimed, and `work` resolves once the running jobs have ended. */
  signal?: AbortSignal;
  /** How long jobs may run after `signal`. The rest are released and keep their attempt. `Infinity` waits. @default 20 */
  shutdownSeconds?: number;
  /** Shuts down at once, releasing the running jobs. */
  releaseSignal?: AbortSignal;
}
