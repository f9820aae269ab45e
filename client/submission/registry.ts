import { parseJson } from '../json.ts';
import type { Locks } from './locks.ts';
import type { Fingerprint, ResumeEntry, ResumeHandle, ResumeStore } from './resume.ts';

/** Bounds the store reads of one submission. An entry that has left the index is still found by its exact request. */
const MAX_INDEXED_ENTRIES = 200;
const MAX_ENTRIES_IN_MEMORY = 10_000;
const HALF_NAME_CHARS = 32;

const getEntryName = ({ scope, request }: Fingerprint): string =>
  scope.slice(0, HALF_NAME_CHARS) + request.slice(0, HALF_NAME_CHARS);

/**
 * The unfinished submissions of one client: those in the resume store, and its own in memory. Memory is used when
 * there is no store, and when another tab has finished the submission and deleted the stored entry.
 *
 * A store cannot be enumerated, so each scope has an index of entry names. Each entry has a name of its own, so that
 * processes which race on the index cannot overwrite each other's keys.
 */
export class SubmissionRegistry {
  readonly locks: Locks;
  readonly #store?: ResumeStore;
  /** By key, least recently saved first. */
  readonly #memory = new Map<string, ResumeEntry>();
  readonly #handles = new WeakMap<ResumeEntry, ResumeHandle>();

  constructor(locks: Locks, store?: ResumeStore) {
    this.locks = locks;
    this.#store = store;
  }

  /** Every method that writes to the store is called inside this one. `operation` makes no API call. */
  lock<Result>({ scope }: Pick<Fingerprint, 'scope'>, operation: () => Promise<Result>): Promise<Result> {
    return this.locks.runExclusive(scope, operation);
  }

  /** Also lists this client's entry for `orderId`, whatever its scope. */
  async list(scope: string, orderId?: string): Promise<ResumeEntry[]> {
    const stored = await Promise.all((await this.#readIndex(scope)).map((name) => this.#readEntry(name)));
    const inMemory = [...this.#memory.values()].filter(
      (entry) => entry.scope === scope || (orderId && entry.orderId === orderId),
    );
    return [
      ...new Map([...inMemory, ...stored.filter((entry) => !!entry)].map((entry) => [entry.key, entry])).values(),
    ];
  }

  async find(fingerprint: Fingerprint): Promise<ResumeEntry | undefined> {
    const name = getEntryName(fingerprint);
    for (const entry of this.#memory.values()) {
      // A client with no store may serve many users, so its concurrent calls are separate submissions.
      if (getEntryName(entry) === name && (this.#store || !(await this.isRunning(entry)))) return this.refresh(entry);
    }
    return this.#readEntry(name);
  }

  /** Returns the latest version of `entry`, which another client may have updated. */
  async refresh(entry: ResumeEntry): Promise<ResumeEntry> {
    return (await this.#findStored(entry)) ?? this.#memory.get(entry.key) ?? entry;
  }

  /** Whether this client still has `entry` in memory, but another has deleted it from the store. */
  async isDeletedElsewhere(entry: ResumeEntry): Promise<boolean> {
    if (!this.#store || !this.#memory.has(entry.key)) return false;
    return !(await this.#findStored(entry));
  }

  async isRunning({ attemptIds }: ResumeEntry): Promise<boolean> {
    return (await Promise.all(attemptIds.map((attemptId) => this.locks.isRunning(attemptId)))).includes(true);
  }

  getHandle({ key }: ResumeEntry): ResumeHandle | undefined {
    const inMemory = this.#memory.get(key);
    const handle = inMemory && this.#handles.get(inMemory);
    return handle?.key === key ? handle : undefined;
  }

  /** Returns false, and leaves the store unchanged, if it holds another key for the same request. */
  async save(entry: ResumeEntry, handle?: ResumeHandle): Promise<boolean> {
    this.#memory.delete(entry.key);
    this.#memory.set(entry.key, entry);
    if (handle) this.#handles.set(entry, handle);
    if (this.#memory.size > MAX_ENTRIES_IN_MEMORY) this.#memory.delete(this.#memory.keys().next().value as string);
    const name = getEntryName(entry);
    if (((await this.#readEntry(name))?.key ?? entry.key) !== entry.key) return false;
    await this.#store?.set(name, JSON.stringify(entry));
    const index = await this.#readIndex(entry.scope);
    if (!index.includes(name)) await this.#writeIndex(entry.scope, [...index, name].slice(-MAX_INDEXED_ENTRIES));
    return true;
  }

  /** Unlike `save`, it never recreates an entry that has been removed. */
  async update(entry: ResumeEntry, getChanges: (current: ResumeEntry) => Partial<ResumeEntry>): Promise<void> {
    const inMemory = this.#memory.get(entry.key);
    if (inMemory) Object.assign(inMemory, getChanges(inMemory));
    const stored = await this.#findStored(entry);
    if (stored) await this.#store?.set(getEntryName(entry), JSON.stringify({ ...stored, ...getChanges(stored) }));
  }

  async remove(entry: ResumeEntry): Promise<void> {
    this.#memory.delete(entry.key);
    if (!(await this.#findStored(entry))) return;
    const name = getEntryName(entry);
    await this.#store?.delete(name);
    const otherNames = (await this.#readIndex(entry.scope)).filter((indexed) => indexed !== name);
    await this.#writeIndex(entry.scope, otherNames);
  }

  /** Ends the association of `entry` with its handle, so that any submission may count as its successor. */
  detachHandle({ key }: ResumeEntry): void {
    const inMemory = this.#memory.get(key);
    if (inMemory) this.#handles.delete(inMemory);
  }

  /** Format 1 stored a bare key. Deletes it once `migrate` has saved it as an entry. */
  async migrateFormat1<Result>(
    names: string[],
    migrate: (key: string) => Promise<Result>,
  ): Promise<Result | undefined> {
    for (const name of names) {
      const key = await this.#store?.get(name);
      if (!key) continue;
      const result = await migrate(key);
      await this.#store?.delete(name);
      return result;
    }
    return undefined;
  }

  async #readJson(name: string): Promise<unknown> {
    return parseJson((await this.#store?.get(name)) ?? '');
  }

  async #readEntry(name: string): Promise<ResumeEntry | undefined> {
    const entry = (await this.#readJson(name)) as ResumeEntry | undefined;
    return entry?.key ? entry : undefined;
  }

  /** The stored version of `entry`, unless another key has taken its name. */
  async #findStored(entry: ResumeEntry): Promise<ResumeEntry | undefined> {
    const stored = await this.#readEntry(getEntryName(entry));
    return stored?.key === entry.key ? stored : undefined;
  }

  async #readIndex(scope: string): Promise<string[]> {
    const index = await this.#readJson(scope);
    return Array.isArray(index) ? index : [];
  }

  async #writeIndex(scope: string, names: string[]): Promise<void> {
    await (names.length > 0 ? this.#store?.set(scope, JSON.stringify(names)) : this.#store?.delete(scope));
  }
}
