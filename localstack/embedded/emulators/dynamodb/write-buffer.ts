import { Readable } from 'node:stream';
import { ServiceError } from '../errors.ts';
import type { KeyRange, Store } from '../store.ts';
import { type Callback, createValidationError, dynaliteDb, type Item, type Table } from './dynalite.ts';

/** The interface that dynalite's actions require of a table or an index. */
interface DynaliteSubDb {
  lock(key: string, run: (release: (done: Callback) => Callback) => void): void;
  get(key: string, done: Callback): void;
  put(key: string, value: unknown, done: Callback): void;
  del(key: string, done: Callback): void;
  createValueStream(range: KeyRange): Readable;
}

/**
 * Replaces dynalite's store for one request. Callbacks are synchronous, so writes cannot interleave. Changes are
 * buffered until `commit`, so a rejected request changes nothing.
 */
export class WriteBuffer {
  readonly options = { maxItemSize: 400 * 1024 };
  readonly changes = new Map<string, unknown>();
  readonly #store: Store;
  readonly #tables: Map<string, Table>;

  constructor(store: Store, tables: Map<string, Table>) {
    this.#store = store;
    this.#tables = tables;
  }

  commit(): void {
    for (const [key, value] of this.changes) this.#store.set(key, value);
  }

  requireTable(name: string): Table {
    const table = this.#tables.get(name);
    if (!table) throw new ServiceError(400, 'ResourceNotFoundException', `Table ${name} was not found.`);
    return table;
  }

  getItem(table: Table, key: Item): Item | undefined {
    return this.#store.get(getItemPrefix(table.TableName) + dynaliteDb.createKey(key, table));
  }

  getTable(name: string, done: Callback<Table>): void {
    done(null, this.requireTable(name));
  }

  getItemDb(tableName: string): DynaliteSubDb {
    return this.#createSubDb(getItemPrefix(tableName));
  }

  getIndexDb(_type: string, tableName: string, indexName: string): DynaliteSubDb {
    return this.#createSubDb(getIndexPrefix(tableName, indexName));
  }

  #createSubDb(prefix: string): DynaliteSubDb {
    const put = (key: string, value: unknown, done: Callback): void => {
      this.changes.set(prefix + key, value);
      done();
    };
    return {
      lock: (_key, run) => run((done) => done),
      get: (key, done) => done(null, this.#store.get(prefix + key)),
      put,
      del: (key, done) => put(key, undefined, done),
      createValueStream: (range) => Readable.from(this.#store.values(prefixRange(prefix, range))),
    };
  }
}

const getItemPrefix = (table: string): string => `item/${table}/`;
const getIndexPrefix = (table: string, index: string): string => `index/${table}/${index}/`;

function prefixRange(prefix: string, { gt, gte = '', lt = '~', lte, reverse, limit }: KeyRange): KeyRange {
  const start = gt === undefined ? { gte: prefix + gte } : { gt: prefix + gt };
  const end = lte === undefined ? { lt: prefix + lt } : { lte: prefix + lte };
  return { ...start, ...end, reverse, limit };
}

// dynalite distinguishes items with equal index keys by a 24-bit hash, which collides within a few thousand items.
// These two replacements use the item's full primary key.
dynaliteDb.createIndexKey = (item, table, schema) =>
  dynaliteDb.createKey(item, table, schema) + dynaliteDb.createKey(item, table);

dynaliteDb.updateIndexes = (writeBuffer: WriteBuffer, table, oldItem, newItem, done) => {
  for (const { IndexName, KeySchema, Projection } of table.GlobalSecondaryIndexes ?? []) {
    const keys = KeySchema.map(({ AttributeName }) => AttributeName);
    const isIndexed = (item: Item | null | undefined): item is Item => keys.every((name) => item?.[name]);
    const getIndexEntryKey = (item: Item): string =>
      getIndexPrefix(table.TableName, IndexName) + dynaliteDb.createIndexKey(item, table, KeySchema);
    if (keys.some((name) => newItem?.[name]?.S === ''))
      throw createValidationError(`A key of ${IndexName} cannot be an empty string.`);
    if (isIndexed(oldItem)) writeBuffer.changes.set(getIndexEntryKey(oldItem), undefined);
    if (!isIndexed(newItem)) continue;
    const tableKeys = table.KeySchema.map(({ AttributeName }) => AttributeName);
    const names = [...tableKeys, ...keys, ...(Projection.NonKeyAttributes ?? [])];
    writeBuffer.changes.set(
      getIndexEntryKey(newItem),
      Projection.ProjectionType === 'ALL' ? newItem : dynaliteDb.mapPaths(names, newItem),
    );
  }
  done();
};
