import { randomBytes, randomUUID } from 'node:crypto';
import { S3 } from '@aws-sdk/client-s3';
import { SQS } from '@aws-sdk/client-sqs';
import { expect, onTestFinished, test } from 'vitest';
import { declareFile, putUpload } from '../support/bytes.ts';
import { createCaller, createCustomer, createHttpTransport, listAllItems, runConcurrently } from '../support/caller.ts';
import { startTestStack } from '../support/stack.ts';

const POLL_OPTIONS = { timeout: 90_000, interval: 200 };
const settings = { sweepSeconds: 1, replication: { baseDelaySeconds: 1 } };

function createAwsClients({ aws }) {
  const clientConfig = {
    region: aws.region,
    credentials: { accessKeyId: aws.accessKeyId, secretAccessKey: aws.secretAccessKey },
  };
  return {
    s3: new S3({ ...clientConfig, endpoint: aws.s3, forcePathStyle: true }),
    sqs: new SQS({ ...clientConfig, endpoint: aws.sqs, useQueueUrlAsEndpoint: false }),
  };
}

async function startFixture(dataDir?: string) {
  const stack = await startTestStack({ settings, dataDir });
  onTestFinished(stack.stop);
  const transport = createHttpTransport(stack.url);
  return { stack, transport, admin: createCaller(transport, stack.adminKey), ...createAwsClients(stack) };
}

async function expectReplicated({ stack, admin, s3 }, uploads) {
  const countUnreplicated = async () => {
    const replicated = await listAllItems(admin, 'listReplication', [], { status: 'REPLICATED', limit: 200 });
    return uploads.filter(
      ({ orderId, fileId }) => !replicated.some((file) => file.orderId === orderId && file.fileId === fileId),
    ).length;
  };
  await expect.poll(countUnreplicated, POLL_OPTIONS).toBe(0);
  for (const { orderId, fileId, bytes } of uploads) {
    for (const Bucket of [stack.aws.bucket, stack.aws.replicaBucket]) {
      const { Body } = await s3.getObject({ Bucket, Key: `orders/${orderId}/${fileId}` });
      expect(bytes.equals(await Body.transformToByteArray())).toBe(true);
    }
  }
}

/** Records each upload and confirm in `acknowledged` only after its response. */
async function submitOrder(customer, acknowledged) {
  const contents = [randomBytes(20_000), randomBytes(100)];
  const { id, files } = await customer.call('createOrder', {
    files: contents.map((bytes) => declareFile(randomUUID(), bytes)),
  });
  for (const [index, bytes] of contents.entries()) {
    expect((await putUpload(files[index].upload, bytes)).status).toBe(200);
    acknowledged.uploads.push({ orderId: id, fileId: files[index].id, bytes });
  }
  expect(await customer.call('confirmOrder', id)).toMatchObject({ status: 'PROCESSING' });
  acknowledged.confirms.push(id);
}

test('kill -9 under load loses nothing that was acknowledged', { timeout: 240_000 }, async () => {
  const first = await startFixture();
  const customers = await runConcurrently(2, () => createCustomer(first.transport, first.admin, { credits: 10_000 }));
  const acknowledged = { uploads: [], confirms: [] };
  const load = runConcurrently(8, async (index) => {
    try {
      for (let orderIndex = 0; orderIndex < 1000; orderIndex++) await submitOrder(customers[index % 2], acknowledged);
    } catch (error) {
      return error.name;
    }
  });
  await expect.poll(() => acknowledged.confirms.length, { ...POLL_OPTIONS, interval: 5 }).toBeGreaterThan(30);
  await first.stack.kill();
  // `fetch` throws a TypeError when the connection fails.
  expect(await load).toEqual(Array(8).fill('TypeError'));

  const second = await startFixture(first.stack.dataDir);
  await expectReplicated(second, acknowledged.uploads);
  const processing = await listAllItems(second.admin, 'listOrders', [], { status: 'PROCESSING', files: false });
  expect(processing.map(({ id }) => id)).toEqual(expect.arrayContaining(acknowledged.confirms));
  for (const { id } of customers) {
    const ledger = await listAllItems(second.admin, 'listLedger', [id]);
    const { balance } = await second.admin.call('getAccount', id);
    expect(balance).toBe(ledger.reduce((total, { amount }) => total + amount, 0));
    expect(balance).toBe(10_000 - processing.filter(({ accountId }) => accountId === id).length);
  }

  const waitingForJob = new Set(processing.map(({ id }) => id));
  async function receiveJobs() {
    const { Messages = [] } = await second.sqs.receiveMessage({
      QueueUrl: second.stack.aws.jobsQueueUrl,
      MaxNumberOfMessages: 10,
    });
    for (const { Body } of Messages) waitingForJob.delete(JSON.parse(Body).data.orderId);
    return [...waitingForJob];
  }
  await expect.poll(receiveJobs, POLL_OPTIONS).toEqual([]);
});

test('with the replica down, uploads and confirms succeed, and the files are replicated after it recovers', {
  timeout: 240_000,
}, async () => {
  const fixture = await startFixture();
  const { admin, transport } = fixture;
  const setReplicaState = async (state) =>
    expect((await admin.raw({ method: 'PUT', path: '/_local/replica', body: JSON.stringify({ state }) })).status).toBe(
      200,
    );
  const customer = await createCustomer(transport, admin);
  const acknowledged = { uploads: [], confirms: [] };
  await setReplicaState('down');
  await runConcurrently(5, () => submitOrder(customer, acknowledged));
  await expect
    .poll(() => admin.call('getReplicationHealth'), POLL_OPTIONS)
    .toMatchObject({ backlog: 10, breaker: { state: 'OPEN' } });
  await setReplicaState('up');
  await expectReplicated(fixture, acknowledged.uploads);
});
