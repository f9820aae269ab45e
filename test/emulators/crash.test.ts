import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { createDynamoClient, createS3Client, createSqsClient, createTable } from '../conformance/clients.ts';
import { download } from '../conformance/s3-helpers.ts';
import { createTempDirectory, POLL_OPTIONS } from './fixtures.ts';

const [Bucket, TableName, QueueName] = ['bucket', 'table', 'queue'];
const buildContent = (id: string) => id.repeat(2000);

async function startEmulatorProcess(dir: string) {
  const child = fork(new URL('child.ts', import.meta.url), [dir], { execArgv: [] });
  const exited = once(child, 'exit');
  const kill = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  onTestFinished(kill);
  const [urls] = await once(child, 'message');
  return { s3: createS3Client(urls.s3), sqs: createSqsClient(urls.sqs), db: createDynamoClient(urls.dynamodb), kill };
}

/** Adds a ledger row and increments the account's `dueAt`, which also rewrites its index entry. */
const buildLedgerTransaction = (id: string) => [
  { Put: { TableName, Item: { pk: 'ledger', sk: id, kind: 'ledger', dueAt: 1 } } },
  {
    Update: {
      TableName,
      Key: { pk: 'account', sk: 'account' },
      UpdateExpression: 'SET kind = :kind ADD dueAt :one',
      ExpressionAttributeValues: { ':kind': 'account', ':one': 1 },
    },
  },
];

test('kill -9 under load loses no acknowledged write and leaves no partial write', async () => {
  const dir = createTempDirectory();
  let { s3, sqs, db, kill } = await startEmulatorProcess(dir);
  await Promise.all([s3.createBucket({ Bucket }), createTable(db, TableName)]);
  const { QueueUrl } = await sqs.createQueue({ QueueName });
  const acknowledged: [string[], string[], string[]] = [[], [], []];
  const writes = [
    (id: string) => s3.putObject({ Bucket, Key: id, Body: buildContent(id) }),
    (id: string) => sqs.sendMessage({ QueueUrl, MessageBody: id }),
    (id: string) => db.transactWrite({ TransactItems: buildLedgerTransaction(id) }),
  ];
  async function writeUntilKilled(serviceIndex: number) {
    for (let id = randomUUID(); ; id = randomUUID()) {
      await writes[serviceIndex](id);
      acknowledged[serviceIndex].push(id);
    }
  }

  for (let round = 1; round <= 3; round++) {
    const writers = Promise.allSettled(Array.from({ length: 18 }, (_, index) => writeUntilKilled(index % 3)));
    const getMinAcknowledgedCount = () => Math.min(...acknowledged.map((ids) => ids.length));
    await expect.poll(getMinAcknowledgedCount, POLL_OPTIONS).toBeGreaterThan(getMinAcknowledgedCount() + 20);
    await kill();
    await writers;
    ({ s3, sqs, db, kill } = await startEmulatorProcess(dir));
  }

  const keys: string[] = [];
  for (let hasMore = true; hasMore; ) {
    const { Contents = [], IsTruncated } = await s3.listObjectsV2({ Bucket, StartAfter: keys.at(-1) });
    keys.push(...Contents.map(({ Key = '' }) => Key));
    hasMore = IsTruncated === true;
  }
  expect(keys).toEqual(expect.arrayContaining(acknowledged[0]));
  for (const key of keys) expect(String(await download(s3, Bucket, key))).toBe(buildContent(key));

  const bodies = [];
  for (let hasMore = true; hasMore; ) {
    const { Messages = [] } = await sqs.receiveMessage({ QueueUrl, MaxNumberOfMessages: 10, VisibilityTimeout: 600 });
    bodies.push(...Messages.map(({ Body }) => Body));
    hasMore = Messages.length > 0;
  }
  expect(bodies).toEqual(expect.arrayContaining(acknowledged[1]));

  const { Items: rows = [] } = await db.scan({ TableName });
  const ledger = rows.filter(({ pk }) => pk === 'ledger').map(({ sk }) => sk);
  expect(ledger).toEqual(expect.arrayContaining(acknowledged[2]));
  expect(rows.find(({ pk }) => pk === 'account')?.dueAt).toBe(ledger.length);
  const { Items: indexed = [] } = await db.scan({ TableName, IndexName: 'due' });
  const sortBySortKey = (items: typeof rows) => items.toSorted((a, b) => a.sk.localeCompare(b.sk));
  expect(sortBySortKey(indexed)).toEqual(sortBySortKey(rows));
});
