import { tmpdir } from 'node:os';
import { limits } from '../../contract/limits.ts';
import type { Client } from '../client.ts';
import { TollgateError } from '../errors.ts';
import type { Uploadable } from '../node/sources.ts';
import { formatDiagnostics } from './errors.ts';
import type { WorkerOptions, WorkLogEntry } from './types.ts';

export const DEFAULT_LEASE_SECONDS = 300;
export const MAX_CONCURRENCY = 10_000;
const REPEATED_WARNING_INTERVAL_MS = 60_000;

export type WorkType = 'job' | 'inspection';

export interface WorkerConfig extends Pick<WorkerOptions, 'handler' | 'inspect'> {
  concurrency: number;
  leaseSeconds: number;
  temporaryDirectory: string;
  log(entry: WorkLogEntry): void;
}

/** What the attempts of one `work` call, or of one Lambda invocation, share. */
export interface Worker extends WorkerConfig {
  api: Client<Uploadable>;
  /** Once it has aborted, a failure is attributed to the shutdown and spends no attempt. */
  stopSignal: AbortSignal;
  /** Aborts the running attempts. */
  interruptSignal: AbortSignal;
  /** How long an aborted handler may take to settle, and then how long the last API call may take. */
  graceMs: number;
}

function assertInteger(name: string, value: number, min: number, max: number): void {
  if (!Number.isInteger(value) || value < min || value > max) {
    throw new RangeError(`${name} must be an integer from ${min} to ${max}, got ${value}`);
  }
}

function printWarning({ level, orderId, message, error }: WorkLogEntry): void {
  if (level !== 'warn') return;
  const line = orderId ? `${orderId}: ${message}` : message;
  const diagnostics = error === undefined || error instanceof TollgateError ? '' : formatDiagnostics(error);
  console.error(line.includes(diagnostics) ? line : `${line}\n${diagnostics}`);
}

/** Drops repeats of a warning, which an outage causes with every retry. */
function createLogger(onLog: WorkerConfig['log']): WorkerConfig['log'] {
  const loggedAtMsByKey = new Map<string, number>();
  return (entry) => {
    if (entry.level === 'warn') {
      const [key, nowMs] = [`${entry.orderId} ${entry.message}`, performance.now()];
      for (const [oldKey, loggedAtMs] of loggedAtMsByKey) {
        if (nowMs - loggedAtMs < REPEATED_WARNING_INTERVAL_MS) break;
        loggedAtMsByKey.delete(oldKey);
      }
      if (loggedAtMsByKey.has(key)) return;
      loggedAtMsByKey.set(key, nowMs);
    }
    try {
      onLog(entry);
    } catch (error) {
      console.error('onLog threw', error);
    }
  };
}

export function resolveWorkerConfig(options: WorkerOptions): WorkerConfig {
  const { handler, inspect, concurrency = 1, leaseSeconds = DEFAULT_LEASE_SECONDS } = options;
  const { temporaryDirectory = tmpdir(), onLog = printWarning } = options;
  const types = [typeof handler, typeof inspect];
  if (!types.includes('function') || types.some((type) => type !== 'function' && type !== 'undefined')) {
    throw new TypeError(`handler, inspect or both must be functions, got ${types.join(' and ')}`);
  }
  assertInteger('concurrency', concurrency, 1, MAX_CONCURRENCY);
  assertInteger('leaseSeconds', leaseSeconds, 1, limits.leaseSeconds);
  return { handler, inspect, concurrency, leaseSeconds, temporaryDirectory, log: createLogger(onLog) };
}
