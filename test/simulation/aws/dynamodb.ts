import { promisify } from 'node:util';
import { unmarshall } from '@aws-sdk/util-dynamodb';
import { loadAction } from '../../../localstack/embedded/emulators/dynamodb/dynalite.ts';
import { WriteBuffer } from '../../../localstack/embedded/emulators/dynamodb/write-buffer.ts';
import {
  applyTransaction,
  prepareWrite,
  runActionSync,
  WRITE_ACTIONS,
} from '../../../localstack/embedded/emulators/dynamodb/writes.ts';
import { ServiceError } from '../../../localstack/embedded/emulators/errors.ts';
import { ensureTable } from '../../../localstack/embedded/runner/resources.ts';
import type { Scheduler } from '../engine/scheduler.ts';
import { MemoryStore } from './memory.ts';
import { createJsonResponse } from './responses.ts';

export const TABLE = 'tollgate';
const TRANSACTION_MS = 10;

const READS = { GetItem: loadAction('getItem'), BatchGetItem: loadAction('batchGetItem'), Query: loadAction('query') };
const batchWrite = loadAction('batchWriteItem');

const serializeKey = ({ Key, Item = Key }) => `${Item.pk.S} ${Item.sk.S}`;

/** The keys of the items in a request, in request order. */
export function listItemKeys(input): string[] {
  if (input.TransactItems) return input.TransactItems.map((action) => serializeKey(Object.values(action)[0]));
  return input.Key || input.Item ? [serializeKey(input)] : [];
}

/** The error for a rejected write. In a transaction, `Code` is the reason for each item that `applies` selects. */
export function createCancellationError(input, Code: string, applies: (item: string) => boolean) {
  if (!input.TransactItems) return new ServiceError(400, `${Code}Exception`, Code);
  const CancellationReasons = listItemKeys(input).map((item) => ({ Code: applies(item) ? Code : 'None' }));
  return new ServiceError(400, 'TransactionCanceledException', Code, { CancellationReasons });
}

/** The emulator's operations, plus transaction conflicts and index lag. */
export class DynamoDb {
  lowestBalance = 0;
  indexesFrozenUntil = 0;
  /** Every write of an item, in DynamoDB's JSON. `item` is absent after a deletion. */
  readonly history: { previousItem?: object; item?: object; at: number; stepIndex: number; invocation?: object }[] = [];
  #store = new MemoryStore();
  lastRestore?: { at: number; stepIndex: number; backupStepIndex: number };
  readonly #tables = new Map();
  readonly #lockedUntil = new Map<string, number>();
  readonly #appliedTokens = new Set<string>();
  readonly #pendingIndexWrites: [string, unknown][] = [];
  readonly #scheduler: Scheduler;
  readonly #incrementCounter: (name: string) => void;

  constructor(scheduler: Scheduler, incrementCounter: (name: string) => void) {
    this.#scheduler = scheduler;
    this.#incrementCounter = incrementCounter;
  }

  createTable() {
    return ensureTable({ dynamodb: { send: async ({ input }) => this.#tables.set(TABLE, input) } }, TABLE);
  }

  listRows() {
    return this.#store.listByPrefix('item/').map((item) => unmarshall(item));
  }

  createBackup() {
    const store = this.#store.clone();
    for (const [key, entry] of this.#pendingIndexWrites) store.set(key, entry);
    return { store, stepIndex: this.#scheduler.stepIndex };
  }

  /** `history` records this as the deletion of every item, and the creation of every item of the backup. */
  restoreBackup(backup: { store: MemoryStore; stepIndex: number }) {
    const { now: at, stepIndex } = this.#scheduler;
    for (const previousItem of this.#store.listByPrefix('item/')) this.history.push({ previousItem, at, stepIndex });
    for (const item of backup.store.listByPrefix('item/')) this.history.push({ item, at, stepIndex });
    this.#store = backup.store;
    this.#pendingIndexWrites.length = 0;
    this.lastRestore = { at, stepIndex, backupStepIndex: backup.stepIndex };
  }

  async handleCall({ operation, input, sentAt, invocation }) {
    // A restore creates a new table, which a request to the previous one cannot reach.
    if (sentAt <= this.lastRestore?.at)
      throw new ServiceError(400, 'ResourceNotFoundException', 'The table was replaced.');
    const writeBuffer = new WriteBuffer(this.#store, this.#tables);
    const read = READS[operation];
    if (input.IndexName) this.#updateIndexes();
    if (read) return createJsonResponse(await promisify(read.run)(writeBuffer, read.validate(input, writeBuffer)));
    if (this.#appliedTokens.has(input.ClientRequestToken)) return createJsonResponse();
    this.#lockItems(input);
    const output = this.#write(operation, input, writeBuffer);
    if (input.ClientRequestToken) this.#appliedTokens.add(input.ClientRequestToken);
    for (const [key, item] of writeBuffer.changes) {
      if (key.startsWith('index/')) this.#pendingIndexWrites.push([key, item]);
      else {
        const { now: at, stepIndex } = this.#scheduler;
        const previousItem = this.#store.get(key);
        if (previousItem || item) this.history.push({ previousItem, item, at, stepIndex, invocation });
        this.#store.set(key, item);
      }
      this.lowestBalance = Math.min(this.lowestBalance, Number(item?.balance?.N ?? 0));
    }
    return createJsonResponse(output);
  }

  #write(operation: string, input, writeBuffer: WriteBuffer) {
    if (operation === 'TransactWriteItems') return applyTransaction(writeBuffer, input.TransactItems);
    if (operation === 'BatchWriteItem')
      return runActionSync(batchWrite, writeBuffer, batchWrite.validate(input, writeBuffer));
    return prepareWrite(WRITE_ACTIONS[operation.replace('Item', '')], writeBuffer, input).apply();
  }

  /** A transaction locks each of its unlocked items, even if a conflict on another item cancels it. */
  #lockItems(input) {
    const { now } = this.#scheduler;
    const items = listItemKeys(input);
    const lockedItems = items.filter((item) => this.#lockedUntil.get(item) > now);
    for (const item of input.TransactItems ? items : []) {
      if (!lockedItems.includes(item)) this.#lockedUntil.set(item, now + TRANSACTION_MS);
    }
    if (lockedItems.length === 0) return;
    this.#incrementCounter('overlapping transaction');
    throw createCancellationError(input, 'TransactionConflict', (item) => lockedItems.includes(item));
  }

  #updateIndexes() {
    if (this.#scheduler.now >= this.indexesFrozenUntil) {
      for (const [key, entry] of this.#pendingIndexWrites.splice(0)) this.#store.set(key, entry);
    } else if (this.#pendingIndexWrites.length > 0) this.#incrementCounter('stale index read');
  }
}
