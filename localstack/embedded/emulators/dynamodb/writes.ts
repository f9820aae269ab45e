import { ServiceError } from '../errors.ts';
import {
  type Action,
  createValidationError,
  dynaliteDb,
  type Input,
  type Item,
  loadAction,
  translateError,
} from './dynalite.ts';
import type { WriteBuffer } from './write-buffer.ts';

const deleteItem = loadAction('deleteItem');

const conditionCheck: Action = {
  validate: deleteItem.validate,
  run: (writeBuffer: WriteBuffer, input, done) =>
    done(
      dynaliteDb.checkConditional(
        input,
        writeBuffer.getItem(writeBuffer.requireTable(input.TableName), input.Key ?? {}),
      ),
    ),
};

export const WRITE_ACTIONS = {
  Put: loadAction('putItem'),
  Update: loadAction('updateItem'),
  Delete: deleteItem,
  ConditionCheck: conditionCheck,
};

export interface Write {
  /** Identifies the item by table and primary key. */
  itemId: string;
  apply(): unknown;
}

export function runActionSync(action: Action, writeBuffer: WriteBuffer, input: Input): unknown {
  let callbackArguments: Parameters<Parameters<Action['run']>[2]> | undefined;
  action.run(writeBuffer, input, (...result) => {
    callbackArguments = result;
  });
  if (!callbackArguments) throw new Error('dynalite did not finish a write synchronously.');
  if (callbackArguments[0]) throw translateError(callbackArguments[0]);
  return callbackArguments[1];
}

/** Validates a write to one item. `apply` adds it to `writeBuffer`, or throws. */
export function prepareWrite(action: Action, writeBuffer: WriteBuffer, raw: Input): Write {
  const input = action.validate(raw, writeBuffer);
  const table = writeBuffer.requireTable(input.TableName);
  const key = input.Item ?? input.Key ?? {};
  const keyError = input.Item ? dynaliteDb.validateItem(key, table) : dynaliteDb.validateKey(key, table);
  if (keyError) throw translateError(keyError);
  const apply = (): unknown => {
    try {
      return runActionSync(action, writeBuffer, input);
    } catch (error) {
      if (!isConditionFailure(error) || raw.ReturnValuesOnConditionCheckFailure !== 'ALL_OLD') throw error;
      throw new ServiceError(400, error.code, error.message, { Item: writeBuffer.getItem(table, key) });
    }
  };
  return { itemId: `${input.TableName}/${dynaliteDb.createKey(key, table)}`, apply };
}

function isConditionFailure(error: unknown): error is ServiceError {
  return error instanceof ServiceError && error.code === 'ConditionalCheckFailedException';
}

export type TransactItem = Partial<Record<keyof typeof WRITE_ACTIONS, Input>>;

export function applyTransaction(writeBuffer: WriteBuffer, items: TransactItem[]): void {
  if (items.length < 1 || items.length > 100)
    throw createValidationError(`TransactItems must have 1 to 100 actions, got ${items.length}.`);
  const writes = items.map((item) => prepareTransactItem(writeBuffer, item));
  if (new Set(writes.map(({ itemId }) => itemId)).size < writes.length) {
    throw createValidationError('Transaction request cannot include multiple operations on one item');
  }
  const reasons = writes.map(tryApplyWrite);
  if (reasons.every(({ Code }) => Code === 'None')) return;
  const codes = reasons.map(({ Code }) => Code).join(', ');
  throw new ServiceError(400, 'TransactionCanceledException', `Transaction cancelled [${codes}]`, {
    CancellationReasons: reasons,
  });
}

function prepareTransactItem(writeBuffer: WriteBuffer, item: TransactItem): Write {
  const [firstEntry, ...otherEntries] = Object.entries(item);
  if (!firstEntry || otherEntries.length > 0 || !Object.hasOwn(WRITE_ACTIONS, firstEntry[0])) {
    throw createValidationError(
      'Each element of TransactItems must have exactly one of Put, Update, Delete and ConditionCheck.',
    );
  }
  return prepareWrite(WRITE_ACTIONS[firstEntry[0] as keyof typeof WRITE_ACTIONS], writeBuffer, firstEntry[1]);
}

function tryApplyWrite(write: Write): { Code: string; Message?: string; Item?: Item } {
  try {
    write.apply();
    return { Code: 'None' };
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
    const Code = isConditionFailure(error) ? 'ConditionalCheckFailed' : 'ValidationError';
    return { Code, Message: error.message, ...error.fields };
  }
}
