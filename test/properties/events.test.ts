import * as fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { rowKeys } from '../../contract/table.ts';
import { createTestHarness } from '../support/harness.ts';
import { applyMutation, edgeCaseJson, edgeCaseText, mutation } from './arbitraries.ts';
import { assertProperty } from './assert-property.ts';
import { recordWrites } from './record-writes.ts';

const harness = await createTestHarness();
afterAll(() => harness.close());
const customer = await harness.createCustomer();

test('ingest never throws, and records a file only from an event that names it and its size', async () => {
  const createEvent = async () => {
    const { id } = await harness.createUploadedOrder(customer);
    return { id, event: { Records: harness.s3Events.splice(-1) } };
  };
  let valid = await createEvent();
  await assertProperty(
    150,
    fc.property(mutation, async (eventMutation) => {
      const event = JSON.parse(applyMutation(valid.event, eventMutation));
      const { writeOperations } = await recordWrites(harness, () => harness.invoke('ingest', event));
      if (writeOperations.length === 0) return;
      const { key, size } = valid.event.Records[0].s3.object;
      expect(event.Records[0].s3.object).toMatchObject({ key, size });
      await customer.call('cancelOrder', valid.id);
      valid = await createEvent();
    }),
  );
});

const paidOrder = await harness.createConfirmedOrder(customer);
const nonTaskRowKeys = [rowKeys.order(paidOrder.id), rowKeys.account(customer.id), rowKeys.replica('BREAKER')];
const messageBody = fc.oneof(
  edgeCaseText,
  edgeCaseJson,
  fc
    .tuple(fc.constantFrom(...nonTaskRowKeys), mutation)
    .map(([key, eventMutation]) => applyMutation({ ...key, generation: 1 }, eventMutation)),
  fc.constantFrom(...nonTaskRowKeys).map((key) => JSON.stringify(key)),
  fc
    .integer({ min: 2 })
    .map((generation) => JSON.stringify({ ...rowKeys.file(paidOrder.id, paidOrder.files[0].id), generation })),
);

test.each(['replicate', 'deliver'])('%s drops messages that name no current task, and changes nothing', (name) =>
  assertProperty(
    60,
    fc.property(fc.array(messageBody, { minLength: 1, maxLength: 10 }), async (bodies) => {
      const attributes = { ApproximateReceiveCount: '1' };
      const Records = bodies.map((text, index) => ({
        messageId: `${index}`,
        receiptHandle: 'r',
        body: text,
        attributes,
      }));
      expect(await recordWrites(harness, () => harness.invoke(name, { Records }))).toEqual({
        result: { batchItemFailures: [] },
        writeOperations: [],
      });
    }),
  ),
);

test('the sweep deletes dead letters with any body, without logging an error', () =>
  assertProperty(
    5,
    fc.property(fc.array(messageBody, { minLength: 10, maxLength: 10 }), edgeCaseJson, async (bodies, event) => {
      const QueueUrl = harness.queues.replication.deadLetters.url;
      // SQS rejects empty bodies and most control characters.
      const sendable = bodies.filter((text) => /^[ -~]{1,100000}$/.test(text));
      await Promise.all(sendable.map((MessageBody) => harness.sqs.sendMessage({ QueueUrl, MessageBody })));
      harness.logs.length = 0;
      const calls = await harness.recordCalls(() => harness.invoke('sweep', JSON.parse(event)));
      expect(calls.filter(({ operation }) => operation === 'DeleteMessage')).toHaveLength(sendable.length);
      expect(harness.logs).toEqual([]);
    }),
  ));
