import { expect } from 'vitest';
import { getObjectKey } from '../../contract/object-keys.ts';
import { splitIntoChunks } from '../../lambda/lib/arrays.ts';
import { useHarness } from '../handlers/fixture.ts';
import { declareFile, fetchBytes } from '../support/bytes.ts';
import type { AwsCall, Interceptor } from '../support/harness.ts';

export { DAY, HOUR } from '../handlers/fixture.ts';

export const COPY_MODES = [
  { mode: 'server-side copy', relay: false },
  { mode: 'copy through Lambda', relay: true },
];

export const isReplicaCall = ({ input }: AwsCall) => input.Bucket === 'replica';
export const isPrimaryCall = ({ input }: AwsCall) => input.Bucket === 'primary';
export const isProbe = ({ input }: AwsCall) => String(input.Key).startsWith('health/');
export const isObjectWrite = ({ operation }: AwsCall) => ['PutObject', 'CopyObject'].includes(operation);
export const filterCalls = (calls: AwsCall[], name: string) => calls.filter(({ operation }) => operation === name);

export const getFileKey = (order, index = 0) => getObjectKey(order.id, order.files[index].id);
export const buildFileContents = (count: number) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${index}.stl`, `solid ${index}`]));

/** Extends the test harness with one customer and with replication helpers. */
export async function useReplicationHarness(options?: Parameters<typeof useHarness>[0]) {
  const harness = await useHarness(options);
  const customer = await harness.createCustomer({ credits: 100 });
  const { admin, clock } = harness;
  const listReplicationStates = async (order) =>
    (await admin.call('getOrder', order.id)).files.map((file) => file.replication);

  return {
    ...harness,
    customer,
    listReplicationStates,
    getReplicationState: async (order) => (await listReplicationStates(order))[0],
    listStatuses: async (order) => (await listReplicationStates(order)).map(({ status }) => status),
    getHealth: () => admin.call('getReplicationHealth'),
    uploadOrder: (contents?, input?) => harness.createUploadedOrder(customer, contents, input),

    async uploadFile(bytes, declared = {}) {
      const order = await customer.call('createOrder', { files: [declareFile('scan.stl', bytes, declared)] });
      expect(await harness.put(order.files[0].upload, bytes)).toBe(200);
      return order;
    },

    async createReplicatedOrder(contents?, input?) {
      const order = await harness.createConfirmedOrder(customer, contents, input);
      await harness.drainQueues();
      await harness.advanceAndSweep(2);
      return order;
    },

    async downloadFile(order, query = {}, index = 0) {
      const { url, source } = await customer.call('getDownload', order.id, order.files[index].id, query);
      return { source, bytes: await fetchBytes(url) };
    },

    requestRepair: async (order, target?: string) =>
      (
        await admin.call('repairReplication', {
          files: order.files.map(({ id }) => ({ orderId: order.id, fileId: id, target })),
        })
      ).files,

    verifyFiles: async () =>
      (await admin.call('verifyReplication')).items.map((file) => `${file.primary} ${file.replica} ${file.manifest}`),

    /** Returns a function that removes the fault. */
    injectError: (matches: (call: AwsCall) => boolean, error: Error) =>
      harness.intercept((call, send) => (matches(call) ? Promise.reject(error) : send())),

    interceptOnce(matches: (call: AwsCall) => boolean, interceptor: Interceptor) {
      const stop = harness.intercept((call, send) => {
        if (!matches(call)) return send();
        stop();
        return interceptor(call, send);
      });
    },

    /** Clears the log and returns its error messages, which would otherwise fail the test. */
    takeErrors: () =>
      harness.logs
        .splice(0)
        .filter(({ level }) => level === 'error')
        .map(({ message }) => message),

    /**
     * Creates a webhook whose deliveries are recorded but never sent. Resolves to a function that lists their events.
     */
    async subscribeToEvent(type: string) {
      const { id } = await admin.call('createWebhook', { url: 'http://127.0.0.1:1/', events: [type] });
      harness.intercept(async (call, send) =>
        call.input.QueueUrl === harness.queues.webhooks.url ? { output: { $metadata: {} } } : send(),
      );
      return async () => (await admin.call('listDeliveries', id)).items.map(({ event }) => event);
    },

    async enqueueMessages(bodies: unknown[], QueueUrl = harness.queues.replication.url) {
      for (const body of bodies) await harness.sqs.sendMessage({ QueueUrl, MessageBody: JSON.stringify(body) });
    },

    /** Duplicates a file's row without its object, which is much faster than uploading files. */
    async cloneFileRow(count: number) {
      const row = (await harness.scanRows()).find(({ copyStatus }) => copyStatus);
      const puts = Array.from({ length: count }, (_, index) => ({
        PutRequest: { Item: { ...row, sk: `${row.sk}${index}`, listSk: `${row.listSk}${index}` } },
      }));
      for (const batch of splitIntoChunks(puts, 25))
        await harness.table.batchWrite({ RequestItems: { [harness.names.table]: batch } });
    },

    /** Stubs the next GetQueueAttributes response. */
    stubQueueDepth(messageCount: number) {
      const output = { Attributes: { ApproximateNumberOfMessages: String(messageCount) } };
      this.interceptOnce(
        ({ operation }) => operation === 'GetQueueAttributes',
        async () => ({ output }),
      );
    },

    readBytes: async (Bucket: string, Key: string) =>
      Buffer.from(await (await harness.s3.getObject({ Bucket, Key })).Body.transformToByteArray()),

    /** Deploys every function again with another replica bucket. */
    async changeReplica(Bucket: string) {
      if (Bucket !== 'replica') await harness.s3.createBucket({ Bucket });
      harness.env.TOLLGATE_REPLICA_BUCKET = Bucket;
      for (const name of Object.keys(harness.handlers)) harness.handlers[name] = harness.coldStart(name);
    },

    /** Replaces the table's contents, as a restore from a backup does. */
    async restoreRows(rows) {
      const TableName = harness.names.table;
      for (const { pk, sk } of await harness.scanRows()) await harness.table.delete({ TableName, Key: { pk, sk } });
      for (const Item of rows) await harness.table.put({ TableName, Item });
    },

    async runSweepAfter(seconds: number) {
      clock.advance(seconds * 1000);
      await harness.invoke('sweep', {});
    },
  };
}
