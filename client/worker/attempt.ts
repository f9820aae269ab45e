import { limits } from '../../contract/limits.ts';
import type { Verdict } from '../../contract/types/inspection.ts';
import type { Job, Order } from '../../contract/types/orders.ts';
import type { CallOptions } from '../api/calls.ts';
import { hasCode, type TollgateError } from '../errors.ts';
import { formatCount } from '../format.ts';
import { createWorkContext } from './context.ts';
import {
  formatDiagnostics,
  getErrorMessage,
  isLeaseEnded,
  OutputError,
  PermanentError,
  WorkerError,
} from './errors.ts';
import { Heartbeat } from './heartbeat.ts';
import { createJobDirectories, removeDirectory } from './job-directory.ts';
import { parseJobOutcome, parseVerdict } from './outcomes.ts';
import { listOutputFiles } from './output-files.ts';
import { raceWithSignal, withGracePeriod } from './signals.ts';
import type { WorkContext, WorkFunction } from './types.ts';
import type { Worker, WorkType } from './worker.ts';

const DEFAULT_REJECTION_REASON = 'This file cannot be processed.';

export interface Claim extends Job {
  type: WorkType;
  /** A retried claim returns the first try's lease, which may have expired since. */
  wasRetried: boolean;
}

function rethrowAsOutputError(error: unknown): never {
  throw hasCode(error, 'too_large', 'invalid_input') ? new OutputError(error.message, { cause: error }) : error;
}

/** One lease of a job or an inspection, from its claim to the call that ends it. */
export class Attempt {
  readonly #worker: Worker;
  readonly #claim: Claim;
  readonly #orderId: string;
  readonly #heartbeat: Heartbeat;
  readonly #endController = new AbortController();
  readonly #signal: AbortSignal;
  #directory?: string;

  constructor(worker: Worker, claim: Claim) {
    this.#worker = worker;
    this.#claim = claim;
    this.#orderId = claim.order.id;
    this.#heartbeat = new Heartbeat(worker, claim);
    this.#signal = AbortSignal.any([this.#heartbeat.signal, worker.interruptSignal, this.#endController.signal]);
  }

  /** Resolves to false if the server could not be told the outcome. Rejects only with a `WorkerError`'s cause. */
  async run(): Promise<boolean> {
    try {
      await this.#runFunction();
      return true;
    } catch (error) {
      const isReported = await this.#reportFailure(error).then(
        () => true,
        (reportError: unknown) => this.#logUnreported(reportError),
      );
      if (error instanceof WorkerError) throw error.cause;
      return isReported;
    } finally {
      this.#heartbeat.stop();
      this.#endController.abort(new DOMException(`The ${this.#claim.type} has ended`, 'AbortError'));
      await this.#removeDirectory();
    }
  }

  async #runFunction(): Promise<void> {
    const { type, order, wasRetried } = this.#claim;
    const { handler, inspect, stopSignal, temporaryDirectory } = this.#worker;
    if (wasRetried) await this.#heartbeat.renewLease();
    stopSignal.throwIfAborted();
    const directories = await createJobDirectories(temporaryDirectory);
    this.#directory = directories.directory;
    const context = createWorkContext(this.#worker, order, {
      directories,
      signal: this.#signal,
      reportProgress: (fraction, message) => this.#heartbeat.setProgress(fraction, message),
      onRetry: this.#logRetry,
    });
    this.#logInfo(`Started the ${type}, attempt ${order.attempt}`);
    switch (type) {
      case 'job':
        return this.#completeJob(context, await this.#callFunction(handler, context));
      case 'inspection':
        return this.#reportVerdict(parseVerdict(await this.#callFunction(inspect, context)));
    }
  }

  /** A function that settles after the abort may have stopped halfway, so its outcome is discarded. */
  async #callFunction(workFunction: WorkFunction<unknown> | undefined, context: WorkContext): Promise<unknown> {
    const { graceMs } = this.#worker;
    this.#signal.throwIfAborted();
    const settlement = Promise.allSettled([Promise.try(() => workFunction?.(context))]);
    const [outcome] = await withGracePeriod(this.#signal, graceMs, (expirySignal) =>
      raceWithSignal(settlement, expirySignal),
    ).catch((reason: unknown) => {
      this.#logWarning(`The function is still running ${graceMs} ms after its signal aborted, and is abandoned`);
      void settlement.then(() => this.#removeDirectory());
      throw reason;
    });
    this.#signal.throwIfAborted();
    this.#heartbeat.abortsOnExpiry = false;
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  }

  async #completeJob({ directory, outputDirectory }: WorkContext, returnValue: unknown): Promise<void> {
    const { api } = this.#worker;
    const { files: returnedFiles = [], ...report } = parseJobOutcome(returnValue);
    const logSkipped = (name: string): void =>
      this.#logWarning(`Skipped the output ${JSON.stringify(name)}, which is a link or is not a regular file`);
    const files = [...(await listOutputFiles(outputDirectory, directory, logSkipped)), ...returnedFiles];
    const leaseToken = this.#claim.lease.token;
    await api
      .uploadResults(this.#orderId, { files, leaseToken, signal: this.#signal, onRetry: this.#logRetry })
      .catch(rethrowAsOutputError);
    await this.#endLease((options) => api.completeOrder(this.#orderId, { ...report, ...options })).catch(
      rethrowAsOutputError,
    );
    this.#logInfo(`Completed the job with ${formatCount(files.length, 'result file')}`);
  }

  async #reportVerdict(verdict: Verdict): Promise<void> {
    await this.#endLease((options) => this.#worker.api.reportInspection(this.#orderId, { ...verdict, ...options }));
    const rejectedCount = verdict.rejected?.length;
    this.#logInfo(rejectedCount ? `Rejected ${formatCount(rejectedCount, 'file')}` : 'Passed the inspection');
  }

  async #reportFailure(error: unknown): Promise<void> {
    this.#heartbeat.signal.throwIfAborted();
    const { api, stopSignal } = this.#worker;
    const { type, order } = this.#claim;
    const reason = error instanceof PermanentError ? error.reason?.slice(0, limits.textChars) || undefined : undefined;
    const diagnostics = formatDiagnostics(error).slice(-limits.diagnosticsBytes).toWellFormed() || undefined;
    const summary = getErrorMessage(error);
    if (type === 'inspection' && error instanceof PermanentError) {
      const rejected = order.files.map(({ id }) => ({ fileId: id, reason: reason ?? DEFAULT_REJECTION_REASON }));
      return this.#reportVerdict({ rejected });
    }
    if (type === 'job' && (error instanceof PermanentError || error instanceof OutputError)) {
      await this.#endLease((options) => api.failOrder(order.id, { reason, diagnostics, ...options }));
      return this.#logWarning(`Failed and refunded the job. ${summary}`.trim(), error);
    }
    if (stopSignal.aborted || error instanceof WorkerError) {
      await this.#endLease((options) => api.releaseLease(order.id, { cause: 'shutdown', ...options }));
      return this.#logInfo(`Released the ${type}, which keeps its attempt`);
    }
    this.#logWarning(`Attempt ${order.attempt} at the ${type} failed. ${summary}`, error);
    await this.#endLease((options) => api.releaseLease(order.id, { cause: 'error', diagnostics, ...options }));
  }

  /**
   * Retries until the server responds or the worker is interrupted. Heartbeats stop first: one that followed a lost
   * response would report the lease as lost, and a call that always fails ends when the lease expires.
   */
  #endLease(call: (options: CallOptions & { leaseToken: string }) => Promise<Order>): Promise<Order> {
    const { interruptSignal, graceMs } = this.#worker;
    this.#heartbeat.stop();
    return withGracePeriod(interruptSignal, graceMs, (signal) =>
      call({ leaseToken: this.#claim.lease.token, signal, retries: Infinity, onRetry: this.#logRetry }),
    );
  }

  /** Returns whether the lease is known to have ended. */
  #logUnreported(error: unknown): boolean {
    const { type } = this.#claim;
    const hasEnded = isLeaseEnded(error);
    const summary = hasEnded ? `Lost the lease of the ${type}` : `Cannot end the ${type}, so its lease will expire`;
    this.#logWarning(`${summary}. ${getErrorMessage(error)}`, error);
    return hasEnded;
  }

  async #removeDirectory(): Promise<void> {
    if (!this.#directory) return;
    await removeDirectory(this.#directory).catch((error: unknown) =>
      this.#logWarning(`Cannot remove ${this.#directory}. ${getErrorMessage(error)}`, error),
    );
  }

  readonly #logRetry = (error: TollgateError): void => this.#logWarning(`Retrying. ${error.message}`, error);

  #logInfo(message: string): void {
    this.#worker.log({ level: 'info', orderId: this.#orderId, message });
  }

  #logWarning(message: string, error?: unknown): void {
    this.#worker.log({ level: 'warn', orderId: this.#orderId, message, error });
  }
}
