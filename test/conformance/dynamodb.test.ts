import { type DynamoDBDocument, paginateQuery } from '@aws-sdk/lib-dynamodb';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { backend, type Servers, startServers } from '../support/servers.ts';
import { createDynamoClient, createTable, generateName, getResultName, selectExpected } from './clients.ts';

let servers: Servers;
let db: DynamoDBDocument;
let TableName: string;

beforeAll(async () => {
  servers = await startServers(backend);
  db = createDynamoClient(servers.dynamodb);
});
afterAll(() => servers.close());
beforeEach(async () => {
  TableName = await createTable(db);
});

const buildKey = (sk: string) => ({ pk: 'p', sk });
const buildPut = (sk: string, overrides = {}) => ({ TableName, Item: { ...buildKey(sk), ...overrides } });
const getItem = async (sk: string) => (await db.get({ TableName, Key: buildKey(sk), ConsistentRead: true })).Item;
const expectValidationError = (call: Promise<unknown>) =>
  expect(call).rejects.toMatchObject({ name: 'ValidationException' });
const buildCharge = (price: number) => ({
  TableName,
  Key: buildKey('account'),
  UpdateExpression: 'SET balance = balance - :price',
  ConditionExpression: 'balance >= :price',
  ExpressionAttributeValues: { ':price': price },
  ReturnValuesOnConditionCheckFailure: 'ALL_OLD' as const,
});

async function queryDueIndex(overrides = {}) {
  const query = {
    KeyConditionExpression: 'kind = :k AND dueAt <= :t',
    ExpressionAttributeValues: { ':k': 'k', ':t': 100 },
  };
  const items = [];
  for await (const page of paginateQuery(
    { client: db, pageSize: 2 },
    { TableName, IndexName: 'due', ...query, ...overrides },
  )) {
    items.push(...(page.Items ?? []));
  }
  return items;
}

test('a conditional update applies, or fails with the current item', async () => {
  await db.put(buildPut('account', { balance: 5 }));
  expect((await db.update({ ...buildCharge(2), ReturnValues: 'ALL_NEW' })).Attributes?.balance).toBe(3);
  expect((await db.update({ ...buildCharge(1), ReturnValues: 'ALL_NEW' })).Attributes?.balance).toBe(2);
  const failure = { name: 'ConditionalCheckFailedException', Item: { balance: { N: '2' } } };
  await expect(db.update(buildCharge(3))).rejects.toMatchObject(failure);
});

test('bad expressions and keys are refused', async () => {
  await db.put(buildPut('account', { balance: 5 }));
  await db.update(buildCharge(1));
  await expectValidationError(
    db.update({ ...buildCharge(1), ExpressionAttributeValues: { ':price': 1, ':unused': 2 } }),
  );
  await expectValidationError(
    db.update({ ...buildCharge(1), ExpressionAttributeValues: { ':price': 'text' }, ConditionExpression: undefined }),
  );
  await expectValidationError(db.update({ ...buildCharge(1), UpdateExpression: 'SET status = :price' }));
  await expectValidationError(db.put(buildPut('a', { kind: '', dueAt: 1 })));
  await expectValidationError(db.get({ TableName, Key: { pk: 'p' } }));
  await expect(db.get({ TableName: 'absent', Key: buildKey('a') })).rejects.toMatchObject({
    name: 'ResourceNotFoundException',
  });
});

test('a sparse index tracks its rows, sorted and paginated', async () => {
  for (const [sk, dueAt] of Object.entries({ a: 10, b: 9, c: 100, d: 101, e: 1, f: 2 })) {
    await db.put(buildPut(sk, { kind: 'k', dueAt, unprojected: true }));
  }
  await db.update({ TableName, Key: buildKey('e'), UpdateExpression: 'REMOVE dueAt' });
  await db.update({
    TableName,
    Key: buildKey('b'),
    UpdateExpression: 'ADD dueAt :n',
    ExpressionAttributeValues: { ':n': 2 },
  });
  await db.delete({ TableName, Key: buildKey('f') });
  const expected = Object.entries({ a: 10, b: 11, c: 100 }).map(([sk, dueAt]) => ({
    ...buildKey(sk),
    kind: 'k',
    dueAt,
  }));
  expect(await queryDueIndex()).toEqual(expected);
  expect(await queryDueIndex({ ScanIndexForward: false })).toEqual(expected.toReversed());
});

test('batches write and read, and a query selects by prefix', async () => {
  const puts = ['file#1', 'file#2', 'order'].map((sk) => ({ PutRequest: { Item: buildKey(sk) } }));
  await db.batchWrite({ RequestItems: { [TableName]: puts } });
  const { Responses } = await db.batchGet({
    RequestItems: { [TableName]: { Keys: [buildKey('order'), buildKey('absent')] } },
  });
  expect(Responses?.[TableName]).toEqual([buildKey('order')]);
  const { Items } = await db.query({
    TableName,
    KeyConditionExpression: 'pk = :p AND begins_with(sk, :s)',
    ExpressionAttributeValues: { ':p': 'p', ':s': 'file#' },
  });
  expect(Items).toEqual([buildKey('file#1'), buildKey('file#2')]);
});

test('a transaction applies every action or none, and gives reasons in order', async () => {
  for (const item of [buildPut('account', { balance: 1 }), buildPut('old'), buildPut('guard')]) await db.put(item);
  const runTransaction = (price: number) =>
    db.transactWrite({
      TransactItems: [
        { Put: buildPut('new', { kind: 'k', dueAt: 1 }) },
        { Delete: { TableName, Key: buildKey('old') } },
        { Update: buildCharge(price) },
        { ConditionCheck: { TableName, Key: buildKey('guard'), ConditionExpression: 'attribute_exists(pk)' } },
      ],
    });
  const failed = { Code: 'ConditionalCheckFailed', Item: { balance: { N: '1' } } };
  await expect(runTransaction(2)).rejects.toMatchObject({
    name: 'TransactionCanceledException',
    CancellationReasons: [{ Code: 'None' }, { Code: 'None' }, failed, { Code: 'None' }],
  });
  expect([await getItem('new'), await getItem('old'), await queryDueIndex()]).toEqual([undefined, buildKey('old'), []]);
  await runTransaction(1);
  expect([await getItem('old'), await getItem('guard'), (await getItem('account'))?.balance]).toEqual([
    undefined,
    buildKey('guard'),
    0,
  ]);
  expect(await queryDueIndex()).toHaveLength(1);
});

test('a transaction allows at most 100 actions, and one per item', async () => {
  const buildPuts = (length: number) => Array.from({ length }, (_, index) => ({ Put: buildPut(`r${index}`) }));
  await db.transactWrite({ TransactItems: buildPuts(100) });
  await expectValidationError(db.transactWrite({ TransactItems: buildPuts(101) }));
  await expectValidationError(
    db.transactWrite({ TransactItems: [{ Put: buildPut('account') }, { Update: buildCharge(1) }] }),
  );
});

test('SET reads the value from before an ADD in the same update', async () => {
  await db.put(buildPut('account', { entryCount: 5 }));
  const Update = {
    TableName,
    Key: buildKey('account'),
    UpdateExpression: 'SET lastSequence = entryCount + :one ADD entryCount :one',
    ExpressionAttributeValues: { ':one': 1 },
  };
  await db.transactWrite({ TransactItems: [{ Update }] });
  expect(await getItem('account')).toMatchObject({ lastSequence: 6, entryCount: 6 });
});

test('racing transactions never overdraw', async () => {
  await db.put(buildPut('account', { balance: 5 }));
  const attempts = Array.from({ length: 20 }, (_, index) =>
    db.transactWrite({ TransactItems: [{ Put: buildPut(`charge${index}`) }, { Update: buildCharge(1) }] }),
  );
  expect((await Promise.allSettled(attempts)).filter(({ status }) => status === 'fulfilled')).toHaveLength(5);
  expect((await getItem('account'))?.balance).toBe(0);
  expect((await db.scan({ TableName })).Count).toBe(6);
});

test('a repeated ClientRequestToken applies once (moto ignores the token)', async () => {
  await db.put(buildPut('account', { balance: 5 }));
  const ClientRequestToken = generateName().slice(-36);
  const runTransaction = (price: number) =>
    db.transactWrite({ ClientRequestToken, TransactItems: [{ Update: buildCharge(price) }] });
  await runTransaction(1);
  await runTransaction(1);
  expect((await getItem('account'))?.balance).toBe(selectExpected({ aws: 4, independent: 3 }));
  expect(await getResultName(runTransaction(2))).toBe(
    selectExpected({ aws: 'IdempotentParameterMismatchException', independent: 'OK' }),
  );
});
