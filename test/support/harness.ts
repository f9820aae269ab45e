import { createHash } from 'node:crypto';
import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as realSleep } from 'node:timers/promises';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { S3 } from '@aws-sdk/client-s3';
import { SQS } from '@aws-sdk/client-sqs';
import { DynamoDBDocument } from '@aws-sdk/lib-dynamodb';
import { generateKey } from '../../contract/api-keys.ts';
import { resolveSettings } from '../../contract/schemas/settings.ts';
import { functions, queues as queueDefinitions } from '../../contract/topology.ts';
import { createDeliverHandler } from '../../lambda/consumers/deliver.ts';
import { createIngestHandler } from '../../lambda/consumers/ingest.ts';
import { createReplicateHandler } from '../../lambda/consumers/replicate.ts';
import { createApiApp } from '../../lambda/http/api-app.ts';
import { createConfirmApp } from '../../lambda/http/confirm-app.ts';
import { createGatewayHandler } from '../../lambda/http/gateway.ts';
import { createServices } from '../../lambda/services.ts';
import { createSweepHandler } from '../../lambda/sweep/sweep.ts';
import { startDynamoDb, startS3, startSqs } from '../../localstack/embedded/emulators/index.ts';
import { buildFunctionEnvironment } from '../../localstack/embedded/runner/environment.ts';
import { ensureQueues, ensureTable } from '../../localstack/embedded/runner/resources.ts';
import { declareFile, putUpload } from './bytes.ts';
import { createCaller, createCustomer, type Transport } from './caller.ts';
import { credentials, region } from './servers.ts';
import { unmarshallInput } from './unmarshall-input.ts';

process.env.POWERTOOLS_METRICS_DISABLED = 'true';

export interface AwsCall {
  /** The function that made the call. */
  from: keyof typeof functions;
  service: string;
  operation: string;
  input: Record<string, unknown>;
}

/** Wraps a call, outside the SDK's retry middleware. It may throw, delay, skip `send`, or modify the response. */
export type Interceptor = (call: AwsCall, send: () => Promise<unknown>) => Promise<unknown>;

/** Creates a fake clock that advances only through `advance` and `sleep`. */
export function createTestClock(seed = 1) {
  let now = Date.UTC(2027, 0, 1);
  let nonceCount = 0;
  const nonce = () => createHash('md5').update(`${seed}:${nonceCount++}`).digest('hex');
  return {
    now: () => now,
    nonce,
    random: () => Number.parseInt(nonce().slice(0, 12), 16) / 2 ** 48,
    advance(ms: number) {
      now += ms;
    },
    async sleep(ms: number) {
      const wakeTime = now + Math.ceil(ms);
      await realSleep(1);
      now = Math.max(now, wakeTime);
    },
  };
}

const HANDLERS = {
  api: (services) => createGatewayHandler(createApiApp(services)),
  confirm: (services) => createGatewayHandler(createConfirmApp(services)),
  ingest: createIngestHandler,
  replicate: createReplicateHandler,
  deliver: createDeliverHandler,
  sweep: createSweepHandler,
};

const NAMES = { deployment: 'test', table: 'tollgate', bucket: 'primary', replicaBucket: 'replica' };

async function startAws(directory: string, now: () => number) {
  const secrets = { [credentials.accessKeyId]: credentials.secretAccessKey };
  const servers = await Promise.all([
    startS3({ dir: join(directory, 's3'), now, region, credentials: secrets }),
    startSqs({ dir: join(directory, 'sqs'), now }),
    startDynamoDb({ dir: join(directory, 'dynamodb'), now }),
  ]);
  const endpoints = { s3: servers[0].url, sqs: servers[1].url, dynamodb: servers[2].url };
  const buildClientConfig = (endpoint: string) => ({ region, credentials: { ...credentials }, endpoint });
  const s3 = new S3({
    ...buildClientConfig(endpoints.s3),
    forcePathStyle: true,
    requestChecksumCalculation: 'WHEN_REQUIRED',
  });
  const sqs = new SQS({ ...buildClientConfig(endpoints.sqs), useQueueUrlAsEndpoint: false });
  const aws = { endpoints, credentials, s3, sqs, dynamodb: new DynamoDB(buildClientConfig(endpoints.dynamodb)) };
  await Promise.all([s3.createBucket({ Bucket: NAMES.bucket }), s3.createBucket({ Bucket: NAMES.replicaBucket })]);
  await ensureTable(aws, NAMES.table);
  return { aws, queues: await ensureQueues(aws, NAMES.deployment), servers };
}

/**
 * Runs the real handlers and AWS SDK in this process, against the emulators, with a fake clock. Nothing runs in the
 * background: S3 events and SQS messages stay pending until the test delivers them.
 *
 * With `relay`, the replica is configured as an external store, so `replicate` streams the bytes.
 */
export async function createTestHarness({
  settings: overrides = {},
  relay = false,
  clock = createTestClock(),
  env: extraEnv = {},
} = {}) {
  const directory = await mkdtempDisposable(join(tmpdir(), 'tollgate-harness-'));
  const { aws, queues, servers } = await startAws(directory.path, clock.now);
  const externalReplica = relay && { replica: { endpoint: aws.endpoints.s3, bucket: NAMES.replicaBucket } };
  const settings = resolveSettings({ allowLoopbackWebhooks: true, ...externalReplica, ...overrides });
  const settingsFile = join(directory.path, 'settings.json');
  await writeFile(settingsFile, JSON.stringify(settings));
  const names = { ...NAMES, replicaBucket: settings.replica.bucket ?? NAMES.replicaBucket };
  const env = {
    ...buildFunctionEnvironment({ services: aws, names, queues, settings, settingsFile }),
    TOLLGATE_REPLICA_ACCESS_KEY_ID: credentials.accessKeyId,
    TOLLGATE_REPLICA_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    ...extraEnv,
  };

  const interceptors: Interceptor[] = [];
  const logs = [];

  /** Creates a new instance of a function's handler. */
  function coldStart(from: keyof typeof functions) {
    const instrument = (client, service) =>
      client.middlewareStack.add(
        (next, { commandName }) =>
          async (args) => {
            const input = service === 'dynamodb' ? unmarshallInput(args.input) : args.input;
            const call = { from, service, operation: commandName.replace(/Command$/, ''), input };
            return interceptors.reduceRight(
              (send, intercept) => () => intercept(call, send),
              () => next(args),
            )();
          },
        { step: 'initialize', priority: 'high' },
      );
    const createLogWriter = (level: string) => (message: string, fields: object) =>
      logs.push({ from, level, message, ...fields });
    return HANDLERS[from](
      createServices({
        env,
        clock,
        instrument,
        log: { warn: createLogWriter('warn'), error: createLogWriter('error') },
      }),
    );
  }

  const handlers = Object.fromEntries(Object.keys(HANDLERS).map((name) => [name, coldStart(name)]));

  function invoke(name: keyof typeof functions, event: unknown) {
    const deadline = clock.now() + functions[name].timeoutSeconds * 1000;
    return handlers[name](event, { getRemainingTimeInMillis: () => deadline - clock.now() });
  }

  const transport: Transport = async ({ method, path: target, headers, body }) => {
    const [path, query] = target.split(/\?(.*)/s);
    const queryStringParameters = Object.fromEntries(new URLSearchParams(query));
    const event = { httpMethod: method, path, headers, body, queryStringParameters, requestContext: { path } };
    const isConfirm = method === 'POST' && /^\/v1\/orders\/[^/]+\/confirm$/.test(path);
    const response = await invoke(isConfirm ? 'confirm' : 'api', event);
    return { status: response.statusCode, headers: response.headers, text: response.body };
  };

  const table = DynamoDBDocument.from(aws.dynamodb, { marshallOptions: { removeUndefinedValues: true } });
  const firstKey = generateKey({ role: 'admin' }, clock.now());
  await table.put({ TableName: names.table, Item: firstKey.row });
  const admin = createCaller(transport, firstKey.key);

  async function receiveMessages(QueueUrl: string) {
    const request = { QueueUrl, MaxNumberOfMessages: 10, MessageSystemAttributeNames: ['All'] };
    const { Messages = [] } = await aws.sqs.receiveMessage(request);
    return Messages.map((message) => ({
      messageId: message.MessageId,
      receiptHandle: message.ReceiptHandle,
      body: message.Body,
      attributes: message.Attributes,
    }));
  }

  async function deleteMessages(QueueUrl: string, records) {
    const Entries = records.map(({ receiptHandle }, index) => ({ Id: String(index), ReceiptHandle: receiptHandle }));
    if (Entries.length > 0) await aws.sqs.deleteMessageBatch({ QueueUrl, Entries });
  }

  const harness = {
    ...{ clock, settings, names, queues, table, env, logs, handlers, coldStart, invoke, transport, admin },
    ...{ s3: aws.s3, sqs: aws.sqs },
    /** S3 event records that have not been delivered to `ingest`. */
    s3Events: [],

    /** Returns a function that removes the interceptor. */
    intercept(interceptor: Interceptor) {
      interceptors.push(interceptor);
      return () => void interceptors.splice(interceptors.indexOf(interceptor), 1);
    },

    async recordCalls(action: () => Promise<unknown>) {
      const calls: AwsCall[] = [];
      const stop = harness.intercept((call, send) => calls.push(call) && send());
      await action().finally(stop);
      return calls;
    },

    createCustomer: (options?: object) => createCustomer(transport, admin, options),
    createWorker: async () => createCaller(transport, (await admin.call('createKey', { role: 'worker' })).key),

    async put(upload, bytes: Uint8Array | string) {
      const response = await putUpload(upload, bytes);
      const key = new URL(upload.url).pathname.replace(`/${names.bucket}/`, '');
      const object = { key, size: Buffer.byteLength(bytes), eTag: response.headers.get('etag')?.replaceAll('"', '') };
      if (response.ok) harness.s3Events.push({ eventName: 'ObjectCreated:Put', s3: { object } });
      return response.status;
    },

    /** Creates an order of `{name: bytes}` and uploads it. */
    async createUploadedOrder(
      customer,
      contents: Record<string, Uint8Array | string> = { 'scan.stl': 'solid' },
      input = {},
    ) {
      const files = Object.entries(contents).map(([name, bytes]) => declareFile(name, bytes));
      const order = await customer.call('createOrder', { files, ...input });
      await Promise.all(order.files.map((file) => harness.put(file.upload, contents[file.name])));
      return order;
    },

    async createConfirmedOrder(customer, contents?: Record<string, Uint8Array | string>, input?: object) {
      const { id } = await harness.createUploadedOrder(customer, contents, input);
      return (await customer.call('confirmOrder', id)).order;
    },

    async ingest() {
      for (const record of harness.s3Events.splice(0)) await invoke('ingest', { Records: [record] });
    },

    /** Invokes the queue's consumer with one batch, as an event source mapping does. Resolves to the batch size. */
    async deliverBatch(queue: 'replication' | 'journal' | 'events' | 'webhooks') {
      const Records = await receiveMessages(queues[queue].url);
      if (Records.length === 0) return 0;
      const { batchItemFailures } = await invoke(queueDefinitions[queue].consumer, { Records });
      const failedIds = batchItemFailures.map(({ itemIdentifier }) => itemIdentifier);
      await deleteMessages(
        queues[queue].url,
        Records.filter(({ messageId }) => !failedIds.includes(messageId)),
      );
      return Records.length;
    },

    /** Delivers S3 events and SQS messages until none is visible, without advancing the clock. */
    async drainQueues() {
      await harness.ingest();
      for (let delivered = 1; delivered > 0; ) {
        delivered = 0;
        for (const queue of ['events', 'replication', 'webhooks']) delivered += await harness.deliverBatch(queue);
      }
    },

    /** `drainQueues` leaves the journal's messages, which only its own tests need. */
    async flushJournal() {
      clock.advance(1000);
      while ((await harness.deliverBatch('journal')) > 0) clock.advance(1000);
    },

    async advanceAndSweep(seconds: number) {
      clock.advance(seconds * 1000);
      await invoke('sweep', {});
      await harness.drainQueues();
    },

    /** Receives and deletes every visible message, and returns the parsed bodies. */
    async takeMessages(queue: keyof typeof queueDefinitions) {
      const records = await receiveMessages(queues[queue].url);
      await deleteMessages(queues[queue].url, records);
      return records.length === 0
        ? []
        : [...records.map(({ body }) => JSON.parse(body)), ...(await harness.takeMessages(queue))];
    },

    async scanRows(startKey?: object) {
      const { Items, LastEvaluatedKey } = await table.scan({ TableName: names.table, ExclusiveStartKey: startKey });
      return LastEvaluatedKey ? [...Items, ...(await harness.scanRows(LastEvaluatedKey))] : Items;
    },

    async listKeys(store: 'primary' | 'replica', Prefix = 'orders/') {
      return ((await aws.s3.listObjectsV2({ Bucket: store, Prefix })).Contents ?? []).map(({ Key }) => Key);
    },

    async close() {
      await Promise.all(servers.map((server) => server.close()));
      await directory.remove();
    },
  };
  return harness;
}

export type Harness = Awaited<ReturnType<typeof createTestHarness>>;
