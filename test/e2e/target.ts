import { readFileSync } from 'node:fs';
import { S3 } from '@aws-sdk/client-s3';
import { SQS } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, expect } from 'vitest';
import { declareFile, putUpload } from '../support/bytes.ts';
import { createCaller, createCustomer, createHttpTransport } from '../support/caller.ts';
import { type Stack, startTestStack } from '../support/stack.ts';

/** Long enough for a deployment, whose sweep runs once a minute. */
export const POLL_OPTIONS = { timeout: 150_000, interval: 100 };

/** A file in the shape of `dev.json` that names a running deployment. Without it, a local stack is started. */
export const deploymentFile = process.env.TOLLGATE_TEST_TARGET;

const readJson = (path: string | URL) => JSON.parse(readFileSync(path, 'utf8'));

async function startTarget(): Promise<Stack> {
  const settings = { ...readJson(new URL('settings.json', import.meta.url)), sweepSeconds: 2 };
  return deploymentFile ? readJson(deploymentFile) : startTestStack({ settings });
}

/** The deployment under test, accessed only through the API, the buckets and the jobs queue. */
export function useTarget(start = startTarget) {
  let stack: Stack;
  const jobEvents = [];
  const target = {
    createCustomer: (options?: object) => createCustomer(target.transport, target.admin, options),
    createWorker: async () =>
      createCaller(target.transport, (await target.admin.call('createKey', { role: 'worker' })).key),

    /** Creates an order of `{name: bytes}` and uploads it. */
    async createUploadedOrder(
      customer,
      contents: Record<string, Uint8Array | string> = { 'scan.stl': 'solid' },
      input = {},
    ) {
      const files = Object.entries(contents).map(([name, bytes]) => declareFile(name, bytes));
      const order = await customer.call('createOrder', { files, ...input });
      const responses = await Promise.all(order.files.map((file) => putUpload(file.upload, contents[file.name])));
      expect(responses.filter(({ ok }) => !ok)).toEqual([]);
      return order;
    },

    async waitUntilReplicated(orderId: string) {
      const listStatuses = async () => {
        const { files, results } = await target.admin.call('getOrder', orderId);
        return [...new Set([...files, ...results].map((file) => file.replication?.status))];
      };
      await expect.poll(listStatuses, POLL_OPTIONS).toEqual(['REPLICATED']);
    },

    async readObject(store: 'bucket' | 'replicaBucket', orderId: string, fileId: string) {
      const { Body } = await target.s3.getObject({ Bucket: target.aws[store], Key: `orders/${orderId}/${fileId}` });
      return Buffer.from(await Body.transformToByteArray());
    },

    /** Lists the key of every object version of an order in both stores. */
    async listOrderKeys(orderId: string) {
      const { bucket, replicaBucket } = target.aws;
      const locations = [
        [bucket, 'orders'],
        [replicaBucket, 'orders'],
        [replicaBucket, 'manifests'],
      ];
      const pages = await Promise.all(
        locations.map(([Bucket, prefix]) => target.s3.listObjectVersions({ Bucket, Prefix: `${prefix}/${orderId}/` })),
      );
      return pages.flatMap(({ Versions = [] }) => Versions.map(({ Key }) => Key));
    },

    /** Receives one batch from the jobs queue, and returns all events received so far for the order. */
    async receiveJobEvents(orderId: string) {
      const QueueUrl = target.aws.jobsQueueUrl;
      const { Messages = [] } = await target.sqs.receiveMessage({ QueueUrl, MaxNumberOfMessages: 10 });
      jobEvents.push(...Messages.map(({ Body }) => JSON.parse(Body)));
      await Promise.all(Messages.map(({ ReceiptHandle }) => target.sqs.deleteMessage({ QueueUrl, ReceiptHandle })));
      return jobEvents.filter(({ data }) => data.orderId === orderId);
    },
  };

  beforeAll(async () => {
    stack = await start();
    const { url, adminKey, aws } = stack;
    const { region, accessKeyId, secretAccessKey } = aws;
    const clientConfig = { region, credentials: { accessKeyId, secretAccessKey } };
    const transport = createHttpTransport(url);
    Object.assign(target, {
      ...{ url, aws, transport, admin: createCaller(transport, adminKey) },
      s3: new S3({
        ...clientConfig,
        endpoint: aws.s3,
        forcePathStyle: true,
        requestChecksumCalculation: 'WHEN_REQUIRED',
      }),
      sqs: new SQS({ ...clientConfig, endpoint: aws.sqs, useQueueUrlAsEndpoint: false }),
    });
  });
  afterAll(() => stack?.stop?.());
  return target;
}

export type Target = ReturnType<typeof useTarget>;
