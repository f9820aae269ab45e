import { ClassicLevel } from 'classic-level';

/** Sorts after every character a key can hold. */
export const LAST_CHARACTER = '\u{10FFFF}';

export interface KeyRange {
  gt?: string;
  gte?: string;
  lt?: string;
  lte?: string;
  reverse?: boolean;
  limit?: number;
}

type Change = { type: 'put'; key: string; value: string } | { type: 'del'; key: string };

/**
 * JSON values in LevelDB, read and written synchronously. Changes with no `await` between them are written in one
 * batch, so synchronous code is an isolated, atomic transaction. No response may be sent before `flush()` resolves.
 */
export class Store {
  readonly #db: ClassicLevel;
  readonly #pendingChanges = new Map<string, Change>();
  #nextBatch: Change[] = [];
  #lastWrite: Promise<void> = Promise.resolve();

  private constructor(db: ClassicLevel) {
    this.#db = db;
  }

  static async open(path: string): Promise<Store> {
    const db = new ClassicLevel(path);
    await db.open();
    return new Store(db);
  }

  get<T>(key: string): T | undefined {
    const change = this.#pendingChanges.get(key);
    if (change?.type === 'del') return undefined;
    const json = change?.value ?? this.#db.getSync(key);
    return json === undefined ? undefined : JSON.parse(json);
  }

  /** Setting `undefined` deletes the key. */
  set(key: string, value: unknown): void {
    const change: Change =
      value === undefined ? { type: 'del', key } : { type: 'put', key, value: JSON.stringify(value) };
    this.#pendingChanges.set(key, change);
    if (this.#nextBatch.push(change) > 1) return;
    this.#lastWrite = this.#lastWrite.then(() => this.#writeBatch());
    // A failed write is reported by every later call to flush().
    this.#lastWrite.catch(() => {});
  }

  flush(): Promise<void> {
    return this.#lastWrite;
  }

  /** Reads from a snapshot that includes every change made before the call. */
  async *values<T>(range: KeyRange): AsyncGenerator<T> {
    await this.flush();
    for await (const json of this.#db.values(range)) yield JSON.parse(json);
  }

  async listKeys(range: KeyRange): Promise<string[]> {
    await this.flush();
    return this.#db.keys(range).all();
  }

  /** Lists the values whose keys start with `prefix` and, if `after` is given, sort after `prefix + after`. */
  listByPrefix<T>(prefix: string, after?: string): AsyncGenerator<T> {
    const start = after === undefined ? { gte: prefix } : { gt: prefix + after };
    return this.values({ ...start, lt: prefix + LAST_CHARACTER });
  }

  close(): Promise<void> {
    return this.flush().finally(() => this.#db.close());
  }

  async #writeBatch(): Promise<void> {
    const batch = this.#nextBatch;
    this.#nextBatch = [];
    await this.#db.batch(batch);
    for (const change of batch) {
      if (this.#pendingChanges.get(change.key) === change) this.#pendingChanges.delete(change.key);
    }
  }
}
