import { type RowKey, rowKeys } from '../../contract/table.ts';
import { IS_NEW, type Write } from '../aws/expressions.ts';
import { DAY_MS, SECOND_MS } from '../lib/clock.ts';
import { digestValues } from '../lib/digest.ts';
import { ApiError } from '../lib/errors.ts';
import type { Services } from '../services.ts';
import { decrypt, encrypt } from './encryption.ts';

/** Proves that a request took effect. It outlives its order, so it holds no file name, metadata, result or URL. */
export interface IdempotencyRow extends RowKey {
  requestDigest: string;
  /** JSON, encrypted if the request has a `secret`. */
  outcome?: string;
  createdAt: number;
  ttl?: number;
}

export interface IdempotentRequest {
  key: string;
  /** The server generated the key, so only its own retries can repeat it. */
  isGenerated: boolean;
  /** Requests with equal keys are distinct unless their scopes are equal too. */
  scope: unknown;
  requestDigest: string;
  /** Encrypts the outcome. The caller sends it with each repeat, and the table never holds it. */
  secret?: string;
}

export interface Operation<Result, Outcome> {
  /** Makes its change through `Idempotency.write`. */
  execute(): Promise<Result>;
  /** Builds the result of a repeat. `outcome` is absent if the request changed nothing. @default the outcome itself */
  replay?(outcome: Outcome | undefined): Promise<Result>;
  /** Handles a key that was used with another body. @default 422 */
  handleMismatch?(outcome: Outcome | undefined): Promise<Result>;
  /** A poll that changes nothing is not recorded, so it only reads and can be sent again under the same key. */
  isPoll?: boolean;
  /** Starts `execute` beside the lookup, to save a round trip. Only for one that is harmless until it calls `write`. */
  overlapsLookup?: boolean;
}

/** Stops an operation whose record another attempt has written. */
class DuplicateRequestError extends Error {
  override readonly name = 'DuplicateRequest';
}

export function createMismatchError(orderId?: string): ApiError {
  const detail = 'Idempotency-Key: this key was already used with another body.';
  return new ApiError('idempotency_mismatch', detail, { field: 'Idempotency-Key', orderId });
}

/** Makes one request take effect at most once: its record is written in the transaction of its change. */
export class Idempotency {
  readonly #services: Services;
  readonly #request?: IdempotentRequest;
  #isRecorded = false;
  #found?: IdempotencyRow;
  #lookup?: Promise<unknown>;

  /** With no `request`, changes are written and nothing is recorded. */
  constructor(services: Services, request?: IdempotentRequest) {
    this.#services = services;
    this.#request = request;
  }

  /** The key that the caller sent, if any. */
  get key(): string | undefined {
    return this.#request?.isGenerated ? undefined : this.#request?.key;
  }

  /** Identifies the record, unless no caller can repeat the request, or its outcome holds a secret. */
  get journalDigest(): string | undefined {
    const request = this.#request;
    return request && !request.isGenerated && !request.secret ? getKeyDigest(request) : undefined;
  }

  /** For a request that changes more rows than one transaction holds: each item is run, and recorded, separately. */
  forItem(name: string): Idempotency {
    const request = this.#request;
    return new Idempotency(this.#services, request && { ...request, scope: [request.scope, name] });
  }

  /** For a repeat of a request that format 1 recorded in its own way. */
  skipRecord(): void {
    this.#isRecorded = true;
  }

  /** As `Table.write`, with the record in the same transaction. Throws to end `execute` if this is a repeat. */
  async write(outcome: unknown, ...writes: Write[]): Promise<boolean> {
    const { table } = this.#services;
    if (!this.#request) return table.write(...writes);
    await this.#lookup;
    if (!this.#found) {
      this.#isRecorded = await table.write(...writes, { put: this.#buildRow(this.#request, outcome), when: IS_NEW });
      if (this.#isRecorded || !(await this.#find(this.#request))) return this.#isRecorded;
    }
    throw new DuplicateRequestError();
  }

  async run<Result, Outcome = Result>(operation: Operation<Result, Outcome>): Promise<Result> {
    const request = this.#request;
    if (!request) return operation.execute();
    this.#lookup = request.isGenerated ? undefined : this.#find(request);
    if (!operation.overlapsLookup && (await this.#lookup)) return this.#replay(request, operation);
    const [lookup, execution] = await Promise.allSettled([this.#lookup, this.#executeAndRecord(request, operation)]);
    if (lookup.status === 'rejected') throw lookup.reason;
    if (execution.status === 'fulfilled' && !this.#found) return execution.value;
    // A concurrent repeat may have committed after the lookup, and caused this refusal.
    if (execution.status === 'rejected' && !this.#found) {
      const mayBeRepeat = execution.reason instanceof ApiError && !request.isGenerated;
      if (!mayBeRepeat || !(await this.#find(request))) throw execution.reason;
    }
    return this.#replay(request, operation);
  }

  /** A request that found nothing to change is recorded too, because a late repeat of it might find something. */
  async #executeAndRecord<Result, Outcome>(
    request: IdempotentRequest,
    operation: Operation<Result, Outcome>,
  ): Promise<Result> {
    const result = await operation.execute();
    if (this.#isRecorded || request.isGenerated) return result;
    // A poll may have found nothing because a concurrent repeat got there first.
    if (operation.isPoll) await this.#lookup?.then((found) => found ?? this.#find(request));
    else await this.write(operation.replay ? undefined : result);
    return result;
  }

  async #replay<Result, Outcome>(request: IdempotentRequest, operation: Operation<Result, Outcome>): Promise<Result> {
    const stored = this.#found?.outcome;
    const json = stored && request.secret ? decrypt(request.secret, stored) : stored;
    const outcome = json && JSON.parse(json);
    if (this.#found?.requestDigest === request.requestDigest) return operation.replay?.(outcome) ?? outcome;
    if (operation.handleMismatch) return operation.handleMismatch(outcome);
    throw createMismatchError();
  }

  async #find(request: IdempotentRequest): Promise<IdempotencyRow | undefined> {
    this.#found = await this.#services.table.get<IdempotencyRow>(getRowKey(request));
    return this.#found;
  }

  #buildRow(request: IdempotentRequest, outcome: unknown): IdempotencyRow {
    const { clock } = this.#services;
    const json: string | undefined = JSON.stringify(outcome);
    return {
      ...getRowKey(request),
      requestDigest: request.requestDigest,
      outcome: json && request.secret ? encrypt(clock, request.secret, json) : json,
      createdAt: clock.now(),
      ttl: request.isGenerated ? Math.ceil((clock.now() + DAY_MS) / SECOND_MS) : undefined,
    };
  }
}

const getKeyDigest = ({ scope, key }: IdempotentRequest): string => digestValues(scope, key);
const getRowKey = (request: IdempotentRequest): RowKey => rowKeys.idempotency(getKeyDigest(request));
