import { randomBytes, randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { GiB, KiB, limits, MiB } from '../../contract/limits.ts';
import { rowKeys } from '../../contract/table.ts';
import { splitIntoChunks } from '../../lambda/lib/arrays.ts';
import { createCaller, listAllItems } from '../support/caller.ts';
import { createTestHarness } from '../support/harness.ts';
import { createFailedFileRow, declareFiles, markFilesFailed, permissiveSettings } from './fixture.ts';

const MAX_LAMBDA_RESPONSE_BYTES = 6 * MiB;
const slot = 's'.repeat(64);
const kinds = {
  bulk: { price: 40 },
  default: { ...permissiveSettings.kinds.default, slots: { [slot]: { required: false, maxFiles: 1000 } } },
};
const harness = await createTestHarness({
  settings: { ...permissiveSettings, kinds },
  env: { AWS_SESSION_TOKEN: randomBytes(900).toString('base64') },
});
afterAll(() => harness.close());

// A double quote expands the most: it is escaped in the response body, and again in Lambda's JSON envelope.
const repeatQuote = (count: number) => '"'.repeat(count);
const name = `${`${repeatQuote(191)}/`.repeat(4)}${repeatQuote(252)}é"`;
const largestFile = { name, size: 5, slot, contentType: `${'#'.repeat(127)}/${'#'.repeat(127)}` };
const declareLargestFiles = (count: number) => declareFiles(count, { ...largestFile, sha256: 'a'.repeat(64) });
const buildLargestJson = (bytes: number) => ({ a: repeatQuote((bytes - '{"a":""}'.length) / 2) });

const responseSizes: number[] = [];
const admin = createCaller(async (request) => {
  const response = await harness.transport(request);
  responseSizes.push(
    Buffer.byteLength(JSON.stringify({ statusCode: response.status, headers: response.headers, body: response.text })),
  );
  return response;
}, harness.admin.key);

async function expectResponsesToFit(sendRequests: () => Promise<unknown>) {
  responseSizes.length = 0;
  const result = await sendRequests();
  expect(Math.max(...responseSizes)).toBeLessThan(MAX_LAMBDA_RESPONSE_BYTES);
  return result;
}

const transactions: object[][] = [];
harness.intercept(({ input }, send) => {
  if (input.TransactItems) transactions.push(input.TransactItems);
  return send();
});

const accountId = 'a'.repeat(limits.accountIdChars);
const metadata = buildLargestJson(limits.metadataBytes);
const result = buildLargestJson(limits.resultBytes);
const createOrder = (files, overrides = {}) => admin.call('createOrder', { accountId, files, metadata, ...overrides });

let failedRow: object;
beforeAll(async () => {
  await admin.call('putAccount', accountId, { privileged: true });
  failedRow = await createFailedFileRow(harness, await harness.createCustomer());
});

// These tests share one order and must run in sequence.
let id: string;

test('the largest order can be created and edited', () =>
  expectResponsesToFit(async () => {
    // One body cannot hold a thousand such names.
    ({ id } = await createOrder(declareLargestFiles(820)));
    for (const add of splitIntoChunks(declareLargestFiles(limits.filesPerOrder - 820), 200))
      await admin.call('editFiles', id, { add, idempotencyKey: randomUUID() });
  }));

test('its uploads can all be signed at once', () =>
  expectResponsesToFit(async () => {
    const { files } = await admin.call('getOrder', id);
    expect((await admin.call('signUploads', id, { files: files.map((file) => ({ id: file.id })) })).files).toHaveLength(
      1000,
    );
  }));

test('it can be confirmed, claimed, given every result, completed and read', () =>
  expectResponsesToFit(async () => {
    await markFilesFailed(harness, id, failedRow);
    await admin.call('confirmOrder', id);
    await admin.call('claimJob', id);
    for (const files of splitIntoChunks(declareLargestFiles(limits.resultsPerOrder), 200))
      await admin.call('addResults', id, { files, idempotencyKey: randomUUID() });
    await markFilesFailed(harness, id, failedRow);
    await admin.call('completeOrder', id, { result });
    expect(await admin.call('getOrder', id)).toMatchObject({ files: { length: 1000 }, results: { length: 200 } });
  }));

test('its downloads can be listed', async () => {
  const { files, results } = await admin.call('getOrder', id);
  const Contents = [...files, ...results].map((file) => ({
    Key: `orders/${id}/${file.id}`,
    Size: file.size,
    ETag: failedRow.etag,
  }));
  const stop = harness.intercept(async ({ operation }, send) => {
    if (operation === 'HeadObject') return { output: { ContentLength: largestFile.size, ETag: failedRow.etag } };
    return operation === 'ListObjectsV2' ? { output: { Contents, IsTruncated: false } } : send();
  });
  const items = await expectResponsesToFit(() => listAllItems(admin, 'listDownloads', [id])).finally(stop);
  expect(items.filter(({ url }) => url.includes('X-Amz-Security-Token'))).toHaveLength(1200);
});

test('a full page of the largest orders can be listed', async () => {
  const singleFileOrder = await createOrder(declareLargestFiles(1));
  await markFilesFailed(harness, singleFileOrder.id, failedRow);
  await admin.call('confirmOrder', singleFileOrder.id);
  await admin.call('completeOrder', singleFileOrder.id, { result });
  const { Item } = await harness.table.get({ TableName: harness.names.table, Key: rowKeys.order(singleFileOrder.id) });
  for (let index = 0; index < limits.pageItems; index++) {
    const identity = { ...rowKeys.order(`ord_${index}`), id: `ord_${index}`, listSk: `${Item.listSk}${index}` };
    await harness.table.put({ TableName: harness.names.table, Item: { ...Item, ...identity } });
  }
  for (const files of [true, false]) {
    const query = { status: 'COMPLETED', limit: limits.pageItems, files };
    expect(await expectResponsesToFit(() => listAllItems(admin, 'listOrders', [], query))).toHaveLength(
      limits.pageItems + 2,
    );
  }
});

test('the maximum number of part URLs can be signed, and repeating a file id does not enlarge the response', async () => {
  const order = await createOrder(declareFiles(1, { ...largestFile, size: 78 * GiB }));
  const parts = Array.from({ length: limits.urlsPerCall }, (_, index) => index + 1);
  const file = { id: order.files[0].id };
  await expectResponsesToFit(() =>
    admin.call('signUploads', order.id, { files: [{ ...file, parts, crc32s: parts.map(() => '00000000') }] }),
  );

  const Parts = Array.from({ length: 9984 }, (_, index) => ({ PartNumber: index + 1, Size: 8 * MiB }));
  const stop = harness.intercept(async ({ operation }, send) =>
    operation === 'ListParts' ? { output: { Parts, IsTruncated: false } } : send(),
  );
  await expectResponsesToFit(() =>
    admin.try('signUploads', order.id, { files: Array(150).fill({ ...file, parts: [] }) }),
  ).finally(stop);
});

test('a refund after the maximum number of grants has expired is one transaction', async () => {
  const customer = await harness.createCustomer({ credits: 1 });
  let expiresAt = harness.clock.now() + 60_000;
  async function addGrants(count: number) {
    for (let index = 0; index < count; index++)
      await admin.call('addCredits', customer.id, { amount: 1, expiresAt: new Date(++expiresAt).toISOString() });
  }
  const job = await harness.createConfirmedOrder(customer);

  // A refund restores spent grants, so an account can have more than `limits.liveGrants`.
  await addGrants(kinds.bulk.price);
  const bulkJob = await harness.createConfirmedOrder(customer, undefined, { kind: 'bulk' });
  await addGrants(limits.liveGrants);
  await admin.call('failOrder', bulkJob.id);
  const { expiringCredits } = await admin.call('getAccount', customer.id);
  expect(expiringCredits.length).toBeGreaterThan(limits.liveGrants);

  harness.clock.advance(expiresAt - harness.clock.now());
  await admin.call('failOrder', job.id, { idempotencyKey: 'key' });
  expect(transactions.at(-1).length).toBeGreaterThan(expiringCredits.length);
  expect(transactions.at(-1).length).toBeLessThanOrEqual(100);
  expect(await customer.balance()).toBe(1);
});

test('every row and transaction, with the maximum number of removed files, fits the DynamoDB limits', async () => {
  const order = await createOrder(declareFiles(limits.filesPerOrder));
  await admin.call('editFiles', order.id, {
    remove: order.files.map((file) => file.id),
    add: declareLargestFiles(200),
    idempotencyKey: 'key',
  });
  // JSON is never shorter than DynamoDB's own measure of these rows.
  const getJsonSize = (value: object) => Buffer.byteLength(JSON.stringify(value));
  const largest = {
    rowBytes: Math.max(...(await harness.scanRows()).map(getJsonSize)),
    items: Math.max(...transactions.map((items) => items.length)),
    transactionBytes: Math.max(...transactions.map(getJsonSize)),
  };
  expect(largest.rowBytes).toBeLessThan(400 * KiB);
  expect(largest.items).toBeGreaterThan(90);
  expect(largest.items).toBeLessThanOrEqual(100);
  expect(largest.transactionBytes).toBeLessThan(4 * MiB);
});
