import { hash } from 'node:crypto';
import { join } from 'node:path';
import { createNotImplementedError, ServiceError } from '../errors.ts';
import { createJsonProtocolHandler, type Emulator, type EmulatorOptions, startServer } from '../serve.ts';
import { Store } from '../store.ts';
import { type Action, type Input, loadAction, type Table, translateError } from './dynalite.ts';
import { WriteBuffer } from './write-buffer.ts';
import { applyTransaction, prepareWrite, runActionSync, type TransactItem, WRITE_ACTIONS } from './writes.ts';

interface RequestContext {
  store: Store;
  tables: Map<string, Table>;
  writeBuffer: WriteBuffer;
  now: () => number;
  input: Input & { TransactItems?: TransactItem[]; ClientRequestToken?: string };
}

type Operation = (call: RequestContext) => unknown;

const TOKEN_LIFETIME_MS = 10 * 60_000;

function createReadOperation(action: Action): Operation {
  return ({ writeBuffer, input }) =>
    new Promise((resolve, reject) => {
      action.run(writeBuffer, action.validate(input, writeBuffer), (error, output) =>
        error ? reject(translateError(error)) : resolve(output),
      );
    });
}

function createWriteOperation(action: Action): Operation {
  return ({ writeBuffer, input }) => prepareWrite(action, writeBuffer, input).apply();
}

function transactWriteItems({
  store,
  writeBuffer,
  now,
  input: { TransactItems = [], ClientRequestToken },
}: RequestContext): void {
  if (ClientRequestToken) {
    const key = `token/${ClientRequestToken}`;
    const digest = hash('sha1', JSON.stringify(TransactItems), 'base64');
    const previousRequest = store.get<{ digest: string; expiresAt: number }>(key);
    if (previousRequest && previousRequest.expiresAt > now()) {
      if (previousRequest.digest === digest) return;
      throw new ServiceError(400, 'IdempotentParameterMismatchException', 'The token was used for another request.');
    }
    writeBuffer.changes.set(key, { digest, expiresAt: now() + TOKEN_LIFETIME_MS });
  }
  applyTransaction(writeBuffer, TransactItems);
}

function createTable({ tables, writeBuffer, now, input }: RequestContext): object {
  const definition = loadAction('createTable').validate(input, writeBuffer) as Table;
  const { TableName, GlobalSecondaryIndexes, LocalSecondaryIndexes } = definition;
  if (LocalSecondaryIndexes) throw createNotImplementedError('local secondary indexes');
  if (tables.has(TableName)) throw new ServiceError(400, 'ResourceInUseException', `Table ${TableName} exists.`);
  const table = {
    ...definition,
    TableStatus: 'ACTIVE',
    CreationDateTime: now() / 1000,
    GlobalSecondaryIndexes: GlobalSecondaryIndexes?.map((index) => ({ ...index, IndexStatus: 'ACTIVE' })),
  };
  tables.set(TableName, table);
  writeBuffer.changes.set(`table/${TableName}`, table);
  return { TableDescription: table };
}

const batchWrite = loadAction('batchWriteItem');

const OPERATIONS: Record<string, Operation> = {
  CreateTable: createTable,
  DescribeTable: ({ writeBuffer, input }) => ({ Table: writeBuffer.requireTable(input.TableName) }),
  ListTables: ({ tables }) => ({ TableNames: [...tables.keys()].sort() }),
  GetItem: createReadOperation(loadAction('getItem')),
  BatchGetItem: createReadOperation(loadAction('batchGetItem')),
  Query: createReadOperation(loadAction('query')),
  Scan: createReadOperation(loadAction('scan')),
  PutItem: createWriteOperation(WRITE_ACTIONS.Put),
  UpdateItem: createWriteOperation(WRITE_ACTIONS.Update),
  DeleteItem: createWriteOperation(WRITE_ACTIONS.Delete),
  BatchWriteItem: ({ writeBuffer, input }) =>
    runActionSync(batchWrite, writeBuffer, batchWrite.validate(input, writeBuffer)),
  TransactWriteItems: transactWriteItems,
};

export async function startDynamoDb({ dir, port, now = Date.now }: EmulatorOptions): Promise<Emulator> {
  const store = await Store.open(join(dir, 'tables'));
  const tables = new Map<string, Table>();
  for await (const table of store.listByPrefix<Table>('table/')) tables.set(table.TableName, table);
  const handler = createJsonProtocolHandler(store, (name, input) => {
    const operation = OPERATIONS[name];
    if (!operation) throw createNotImplementedError(`DynamoDB ${name}`);
    const writeBuffer = new WriteBuffer(store, tables);
    const output = operation({ store, tables, writeBuffer, now, input: input as RequestContext['input'] });
    writeBuffer.commit();
    return output;
  });
  return startServer(store, port, handler);
}
