import type { StoreName } from '../../contract/types/orders.ts';
import { isOverload, isThrottlingError, isTimeout } from '../aws/errors.ts';
import { STORE_TIMEOUT_MS, type Store } from '../aws/store.ts';
import { awaitAllSettled } from '../lib/concurrency.ts';
import {
  DeadlineExceededError,
  isInterruption,
  StoreDownError,
  toErrorInfo,
  VerificationError,
} from '../lib/errors.ts';
import { sleepWithJitter } from '../lib/retry.ts';
import type { Services } from '../services.ts';
import {
  BREAKER_KEYS,
  type BreakerRow,
  type Outage,
  openBreaker,
  probeListing,
  probePrimary,
  probePurgeAccess,
  probeReplica,
} from './breaker.ts';
import { ConcurrencyLimiter } from './limiter.ts';
import { SEMAPHORE_KEY, type SemaphoreRow } from './semaphore.ts';
import { isKnownTarget, registerTarget, TARGETS_KEY, type TargetsRow } from './targets.ts';

/** A purge needs a replica that lists, a manifest one that takes writes, and a copy the primary as well. */
type TaskKind = 'purge' | 'manifest' | 'copy';

const MAX_PROBE_ATTEMPTS = 4;

/** Store access for one SQS batch. Applies the shared concurrency limit, and probes to tell outages from task errors. */
export class ReplicaClient {
  /**
   * The stores, with timeouts capped at the invocation's deadline, and the replica's requests passing through the
   * limiter.
   */
  readonly stores: Record<StoreName, Store>;
  readonly #services: Services;
  readonly #getRemainingMs: () => number;
  readonly #limiter: ConcurrencyLimiter;
  #outages: Partial<Record<StoreName, Outage>> = {};
  readonly #diagnoses: Partial<Record<StoreName, Promise<void>>> = {};

  constructor(services: Services, getRemainingMs: () => number) {
    const { primary, replica } = services;
    this.#services = services;
    this.#getRemainingMs = getRemainingMs;
    this.#limiter = new ConcurrencyLimiter(services, () => {
      this.#assertAvailable('purge');
      this.#assertBeforeDeadline();
    });
    this.stores = {
      primary: {
        ...primary,
        send: (operation, input, requestedMs) =>
          this.#sendBeforeDeadline(requestedMs, (timeoutMs) => primary.send(operation, input, timeoutMs)),
      },
      replica: {
        ...replica,
        send: (operation, input, requestedMs) =>
          this.#limiter.send(() =>
            this.#sendBeforeDeadline(requestedMs, (timeoutMs) => replica.send(operation, input, timeoutMs)),
          ),
      },
    };
  }

  async open(): Promise<void> {
    const rows = await this.#services.table.getMany([
      BREAKER_KEYS.primary,
      BREAKER_KEYS.replica,
      SEMAPHORE_KEY,
      TARGETS_KEY,
    ]);
    const [primary, replica, semaphore, targets] = rows as [BreakerRow?, BreakerRow?, SemaphoreRow?, TargetsRow?];
    this.#outages = { primary, replica };
    // A file that is copied to an unlisted target would be in an index partition that nothing reads.
    if (!isKnownTarget(targets, this.stores.replica.id)) await registerTarget(this.#services);
    if (semaphore?.limit === undefined) this.#limiter.skipSemaphore();
  }

  close(): Promise<void> {
    return this.#limiter.close();
  }

  /**
   * Runs `operation`. After an error it probes the stores, and throws `StoreDownError` if one is down. Otherwise it
   * retries once, since the error may have come at the end of an outage; a verification error is not retried.
   */
  async runWithDiagnosis<Result>(
    kind: TaskKind,
    operation: () => Promise<Result>,
    remainingAttempts = 2,
  ): Promise<Result> {
    this.#assertAvailable(kind);
    try {
      return await operation();
    } catch (error) {
      if (isInterruption(error)) throw error;
      this.#assertBeforeDeadline();
      this.#assertAvailable(kind);
      const storeNames: StoreName[] = kind === 'copy' ? ['replica', 'primary'] : ['replica'];
      await awaitAllSettled(storeNames.map((storeName) => this.#diagnose(storeName)));
      this.#assertAvailable(kind);
      if (remainingAttempts === 1 || error instanceof VerificationError) throw error;
      return this.runWithDiagnosis(kind, operation, remainingAttempts - 1);
    }
  }

  #assertAvailable(kind: TaskKind): void {
    const { primary, replica } = this.#outages;
    if (replica && !(kind === 'purge' && replica.allowsPurges)) throw new StoreDownError(replica.cause);
    if (primary && kind === 'copy') throw new StoreDownError(primary.cause);
  }

  /** Tasks that fail together share one diagnosis. */
  #diagnose(storeName: StoreName): Promise<void> {
    this.#diagnoses[storeName] ??= (
      storeName === 'replica' ? this.#diagnoseReplica() : this.#diagnosePrimary()
    ).finally(() => {
      this.#diagnoses[storeName] = undefined;
    });
    return this.#diagnoses[storeName];
  }

  async #diagnoseReplica(): Promise<void> {
    const services = this.#services;
    if (this.#outages.replica) {
      this.#outages.replica.allowsPurges = await probePurgeAccess(services);
      return;
    }
    const error = await this.#probeReplicaWithRetries();
    if (!error) return;
    const allowsPurges = !isOverload(error) && !(await probeListing(services.replica));
    await this.#openBreaker('replica', { cause: toErrorInfo(error), allowsPurges });
  }

  async #probeReplicaWithRetries(): Promise<unknown> {
    const { clock, primary } = this.#services;
    const startedAt = clock.now();
    let { replica } = this.#services;
    for (let attempt = 1; ; attempt++) {
      const error = await probeReplica({ clock, primary, replica });
      // A busy store may fail the probe while it serves this batch's other files.
      if (!error || (isOverload(error) && this.#limiter.lastSuccessAt > startedAt)) return undefined;
      this.#assertBeforeDeadline();
      if (attempt === MAX_PROBE_ATTEMPTS || isTimeout(error)) return error;
      // The store may be busy with other batches, so later probes acquire a permit and lower the concurrency limit.
      if (isThrottlingError(error)) replica = this.stores.replica;
      await sleepWithJitter(clock, attempt);
    }
  }

  /** One probe is enough, because the primary's SDK client retries by itself. */
  async #diagnosePrimary(): Promise<void> {
    const error = await probePrimary(this.#services);
    if (error) await this.#openBreaker('primary', { cause: toErrorInfo(error) });
  }

  #openBreaker(storeName: StoreName, outage: Outage): Promise<void> {
    this.#outages[storeName] = outage;
    return openBreaker(this.#services, storeName, outage);
  }

  #assertBeforeDeadline(): void {
    if (this.#getRemainingMs() <= 0) throw new DeadlineExceededError();
  }

  async #sendBeforeDeadline<Output>(
    timeoutMs: number | undefined,
    send: (timeoutMs: number) => Promise<Output>,
  ): Promise<Output> {
    this.#assertBeforeDeadline();
    // Slightly past the deadline, so that a request that the deadline aborts is not counted as a store timeout.
    return send(Math.min(timeoutMs ?? STORE_TIMEOUT_MS, this.#getRemainingMs() + 100)).catch((error: unknown) => {
      this.#assertBeforeDeadline();
      throw error;
    });
  }
}
