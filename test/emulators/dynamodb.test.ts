import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { startDynamoDb } from '../../localstack/embedded/emulators/index.ts';
import { createDynamoClient, createTable } from '../conformance/clients.ts';
import { closeAfterTest, createTempDirectory } from './fixtures.ts';

/** Two sort keys of partition "p" that dynalite's 24-bit hash maps to the same value. */
function findCollidingKeys() {
  const keysByHash = new Map<string, string>();
  for (let index = 0; ; index++) {
    const hashPrefix = hash('md5', `Outliersp${index}`).slice(0, 6);
    const collidingKey = keysByHash.get(hashPrefix);
    if (collidingKey) return [collidingKey, String(index)];
    keysByHash.set(hashPrefix, String(index));
  }
}

test('rows with equal index keys all stay in the index', async () => {
  const db = createDynamoClient((await closeAfterTest(startDynamoDb({ dir: createTempDirectory() }))).url);
  const TableName = await createTable(db);
  const keys = findCollidingKeys();
  for (const sk of keys) await db.put({ TableName, Item: { pk: 'p', sk, kind: 'k', dueAt: 1 } });
  const query = {
    TableName,
    IndexName: 'due',
    KeyConditionExpression: 'kind = :k',
    ExpressionAttributeValues: { ':k': 'k' },
  };
  const first = await db.query({ ...query, Limit: 1 });
  const rest = await db.query({ ...query, ExclusiveStartKey: first.LastEvaluatedKey });
  expect([first, rest].flatMap(({ Items = [] }) => Items.map(({ sk }) => sk)).sort()).toEqual(keys.sort());
});
