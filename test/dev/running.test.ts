import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CreateBucketCommand, HeadObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { type Stack, startStack } from '../../localstack/embedded/testing.ts';
import { credentials, region, startServers } from '../support/servers.ts';
import { createCaller, createOrder, waitUntil } from './helpers.ts';

let stack: Stack;

beforeAll(async () => {
  stack = await startStack({
    settings: {
      sweepSeconds: 1,
      replication: { baseDelaySeconds: 1, maxDelaySeconds: 1 },
      replica: { region: 'eu-west-1' },
      corsOrigins: ['https://app.example.com'],
    },
    env: { AWS_PROFILE: 'absent', AWS_REGION: 'eu-north-1', AWS_USE_FIPS_ENDPOINT: 'true', AWS_SESSION_TOKEN: 'old' },
  });
});
afterAll(() => stack?.stop());

const waitUntilReplicated = (order: Awaited<ReturnType<typeof createOrder>>) =>
  waitUntil(async () => expect((await order.getFile()).replication?.status).toBe('REPLICATED'));

test("an upload is recorded and replicated automatically, regardless of the user's AWS profile", async () => {
  const order = await createOrder(stack, 'hello');
  await order.uploadFile();
  await waitUntilReplicated(order);
});

test('the sweep runs repeatedly and logs its metrics', async () => {
  const findSweepMetrics = () =>
    readFileSync(join(stack.dataDir, 'functions.log'), 'utf8').match(/"SweepCompleted":/g) ?? [];
  await waitUntil(() => expect(findSweepMetrics().length).toBeGreaterThan(1));
});

test("the bucket's CORS rule allows only the console and corsOrigins", async () => {
  const { upload } = await createOrder(stack, 'hello');
  const sendPreflight = async (origin: string) =>
    (await fetch(upload.url, { method: 'OPTIONS', headers: { origin, 'access-control-request-method': 'PUT' } }))
      .status;
  const origins = [
    stack.url,
    stack.url.replace('127.0.0.1', 'localhost'),
    'https://app.example.com',
    'https://x.example',
  ];
  expect(await Promise.all(origins.map(sendPreflight))).toEqual([200, 200, 200, 403]);
});

test('only an admin may set the replica state, and only to a valid value', async () => {
  const setReplicaState = (key: string, state: string) =>
    createCaller(stack.url, key)('PUT', '/_local/replica', { state });
  expect((await setReplicaState('wrong', 'down')).status).toBe(401);
  expect((await setReplicaState(stack.demoKey, 'down')).status).toBe(403);
  expect((await setReplicaState(stack.adminKey, 'sideways')).body).toMatchObject({ status: 400, field: 'state' });
  expect((await createCaller(stack.url, stack.adminKey)('GET', '/_local/replica')).body).toEqual({ state: 'up' });
});

test('files are stored while the replica is down, and replicated after it recovers', async () => {
  const admin = createCaller(stack.url, stack.adminKey);
  await admin('PUT', '/_local/replica', { state: 'down' });
  const order = await createOrder(stack, 'hello');
  await order.uploadFile();
  await waitUntil(async () => {
    const { status, replication } = await order.getFile();
    expect(status).toBe('STORED');
    expect(replication.lastError ?? replication.parked).toBeTruthy();
  });
  await admin('PUT', '/_local/replica', { state: 'up' });
  await waitUntilReplicated(order);
});

test('external servers replace the queues, the table and the replica', async () => {
  const servers = await startServers('embedded');
  onTestFinished(servers.close);
  const s3 = new S3Client({ endpoint: servers.s3, region, credentials, forcePathStyle: true });
  await s3.send(new CreateBucketCommand({ Bucket: 'elsewhere' }));
  const other = await startStack({
    settings: { replica: { endpoint: servers.s3, bucket: 'elsewhere' } },
    endpoints: { sqs: `${servers.sqs}/`, dynamodb: servers.dynamodb },
    env: {
      TOLLGATE_REPLICA_ACCESS_KEY_ID: credentials.accessKeyId,
      TOLLGATE_REPLICA_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    },
  });
  onTestFinished(other.stop);
  expect(other.aws).toMatchObject({ sqs: servers.sqs, dynamodb: servers.dynamodb, replicaBucket: 'elsewhere' });
  const order = await createOrder(other, 'hello');
  await order.uploadFile();
  await waitUntilReplicated(order);
  const Key = `${order.path.replace('/v1/', '')}/${(await order.getFile()).id}`;
  expect((await s3.send(new HeadObjectCommand({ Bucket: 'elsewhere', Key }))).ContentLength).toBe(5);
  expect((await createCaller(other.url, other.adminKey)('PUT', '/_local/replica', { state: 'down' })).status).toBe(409);
});
