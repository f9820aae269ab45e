import { inspect } from 'node:util';
import { hasCode } from '../errors.ts';

const MAX_CAUSE_DEPTH = 3;

export interface PermanentErrorOptions extends ErrorOptions {
  /** Shown to the operator only. @default the stack of `cause` */
  diagnostics?: string;
}

/**
 * Fails the job and refunds it, with no further attempt. From `inspect`, it rejects every file of the order.
 * @example throw new PermanentError('The scan has no triangles.');
 */
export class PermanentError extends Error {
  override readonly name = 'PermanentError';
  /** The customer sees this. */
  readonly reason?: string;
  readonly diagnostics?: string;

  constructor(reason?: string, { diagnostics, ...options }: PermanentErrorOptions = {}) {
    super(reason, options);
    this.reason = reason;
    this.diagnostics = diagnostics ?? (options.cause === undefined ? undefined : formatDiagnostics(options.cause));
  }
}

/**
 * The operator's code produced something that cannot be delivered. A job fails with no reason for the customer. An
 * inspection is retried, because the customer's files are not at fault.
 */
export class OutputError extends Error {
  override readonly name = 'OutputError';
}

/** A failure that is retried, with diagnostics that replace its stack. */
export class AttemptError extends Error {
  override readonly name = 'AttemptError';
  readonly diagnostics: string;

  constructor(message: string, { diagnostics }: { diagnostics: string }) {
    super(message);
    this.diagnostics = diagnostics;
  }
}

/** A fault of the host that would fail every job. The job keeps its attempt, and `work` rejects with `cause`. */
export class WorkerError extends Error {
  override readonly name = 'WorkerError';

  constructor(cause: Error) {
    super(cause.message, { cause });
  }
}

/** The API's responses to a call whose lease, or whose order, has ended. */
export const isLeaseEnded = (error: unknown): boolean =>
  hasCode(error, 'lease_lost', 'wrong_state', 'order_closed', 'not_found');

/** Omits an error's other properties, because those of HTTP clients hold request headers and bodies. */
export function formatDiagnostics(error: unknown, depth = 0): string {
  if (error instanceof PermanentError || error instanceof AttemptError) return error.diagnostics ?? error.message;
  if (error instanceof OutputError || error instanceof WorkerError) return error.message;
  if (!(error instanceof Error)) return inspect(error, { depth: 0 });
  const text = error.stack ?? String(error);
  const hasCause = error.cause !== undefined && depth < MAX_CAUSE_DEPTH;
  return hasCause ? `${text}\nCaused by ${formatDiagnostics(error.cause, depth + 1)}` : text;
}

export const getErrorMessage = (error: unknown): string =>
  error instanceof Error ? error.message : formatDiagnostics(error);
