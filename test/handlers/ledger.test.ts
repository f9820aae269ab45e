import { expect, test } from 'vitest';
import { buildListSortKey, getLedgerPartition, rowKeys } from '../../contract/table.ts';
import { createConflictError } from '../support/faults.ts';
import { createBillingFixture } from './billing-fixture.ts';
import { DAY, patchRow } from './fixture.ts';

/** Appends entries as a format 1 function does: with no position, and counted in the account row. */
async function writeFormat1Entries({ harness, customer, getAccount }, entries: [amount: number, offsetMs: number][]) {
  const { balance, ledgerEntries } = await getAccount();
  for (const [index, [amount, offsetMs]] of entries.entries()) {
    const [id, createdAt] = [`credit_${ledgerEntries + index}`, harness.clock.now() + offsetMs];
    const indexKeys = { ownerPk: getLedgerPartition(customer.id), listSk: buildListSortKey(createdAt, id) };
    const Item = {
      ...rowKeys.ledgerEntry(customer.id, id),
      ...indexKeys,
      id,
      type: amount > 0 ? 'grant' : 'adjustment',
      amount,
      createdAt,
    };
    await harness.table.put({ TableName: harness.names.table, Item });
  }
  await patchRow(harness, rowKeys.account(customer.id), {
    balance: entries.reduce((total, [amount]) => total + amount, balance),
    ledgerEntries: ledgerEntries + entries.length,
  });
}

test('the ledger lists newest first, by pages, between from and to', async () => {
  const { harness, customer, grant, listEntries } = await createBillingFixture();
  for (const amount of [1, 2, 3, 4, 5, 6]) {
    await grant(amount);
    if (amount % 2 === 0) harness.clock.advance(DAY * 1000);
  }
  const listAmounts = async (query) => (await listEntries({ ...query, limit: 1 })).map(({ amount }) => amount);
  expect(await listAmounts({})).toEqual([1, 2, 3, 4, 5, 6]);
  expect(await listAmounts({ from: '2027-01-02' })).toEqual([3, 4, 5, 6]);
  expect(await listAmounts({ from: '2027-01-02T09:00:00 09:00', to: '2027-01-03T00:00:00Z' })).toEqual([3, 4]);
  expect(await listAmounts({ from: '1900-01-01', to: '2027-01-01' })).toEqual([]);
  for (const [field, query] of [
    ['from', { from: '1/2/2027' }],
    ['to', { from: '2027-01-02', to: '2027-01-01' }],
  ]) {
    expect((await customer.try('listLedger', customer.id, query)).body).toMatchObject({ status: 400, field });
  }
});

test('format 1 entries are numbered around newer ones, and never show a negative balance', async () => {
  const fixture = await createBillingFixture();
  const { harness, grant, summarizeLedger, expectCleanAudit } = fixture;
  await writeFormat1Entries(fixture, [
    [5, -8],
    [-3, -9],
  ]);
  await grant(10);
  harness.clock.advance(1);
  await writeFormat1Entries(fixture, [[-1, 0]]);
  await grant(20);
  expect(await summarizeLedger()).toEqual([
    '1 grant 5 = 5',
    '2 adjustment -3 = 2',
    '3 grant 10 = 12',
    '4 adjustment -1 = 11',
    '5 grant 20 = 31',
  ]);
  await expectCleanAudit();
});

test('a long format 1 ledger is migrated under traffic, across requests that run out of time', async () => {
  const fixture = await createBillingFixture();
  const { harness, customer, grant, listEntries, expectCleanAudit } = fixture;
  await writeFormat1Entries(
    fixture,
    Array.from({ length: 250 }, (_, index) => [index % 3 === 2 ? -3 : 2, index - 300]),
  );
  const stop = harness.intercept((call, send) => {
    if (call.operation === 'TransactWriteItems') harness.clock.advance(10_000);
    return send();
  });
  expect((await customer.try('listLedger', customer.id).finally(stop)).status).toBe(503);
  await Promise.all([listEntries(), listEntries(), ...[1, 2, 3].map((amount) => grant(amount))]);
  const entries = await listEntries();
  expect(entries.map(({ sequence }) => sequence)).toEqual(Array.from({ length: 253 }, (_, index) => index + 1));
  expect(entries.at(-1).balanceAfter).toBe(await customer.balance());
  await expectCleanAudit();
});

test('the audit proves a busy account up to the entry that was the latest at its start', async () => {
  const { harness, admin, customer, grant, startJob } = await createBillingFixture({ credits: 5 });
  await startJob();
  const { cursor, ...first } = await admin.call('auditAccount', customer.id);
  await grant(1);
  expect(first).toEqual({ items: [], checked: 2, sequence: 2 });
  let isBusy = false;
  harness.intercept(async (call, send) => {
    if (!isBusy && call.operation === 'Query') {
      isBusy = true;
      await grant(1).finally(() => {
        isBusy = false;
      });
    }
    return send();
  });
  expect(await admin.call('auditAccount', customer.id, { cursor })).toMatchObject({ items: [], sequence: 2 });
  expect(await admin.call('auditAccount', customer.id)).toMatchObject({ items: [] });
});

const corruptions = {
  'but its ledger sums to 79': ({ accountKey }) => [accountKey, { balance: 80 }],
  'expiring credits': ({ accountKey }) => [accountKey, { grants: [{ amount: 9, expiresAt: 2e12 }] }],
  'lacks entry 5': ({ accountKey }) => [accountKey, { ledgerEntries: 5 }],
  'lacks entry 3': ({ chargeKey }) => [chargeKey, { ownerPk: undefined }],
  'has a balanceAfter of 1': ({ chargeKey }) => [chargeKey, { balanceAfter: 1 }],
  'other units': ({ chargeKey }) => [chargeKey, { units: 1 }],
  'refunds sum to 6': ({ orderKey }) => [orderKey, { refunded: 7 }],
  'may cost 5': ({ orderKey }) => [orderKey, { usedUnits: 1 }],
  'was charged 31': ({ orderKey }) => [orderKey, { charged: 31 }],
  'names other grants': ({ orderKey }) => [orderKey, { paidFrom: undefined }],
  'should have returned 6': ({ refundKey }) => [refundKey, { grants: undefined }],
  'precedes the expiry': ({ chargeKey }) => [chargeKey, { createdAt: 2e12 }],
};

test.each(Object.entries(corruptions))('the audit reports: %s', async (problem, corrupt) => {
  const { harness, admin, customer, grant, inDays, startJob, listDifferences } = await createBillingFixture({
    credits: 5,
  });
  await grant(100, inDays(9));
  const { id } = await startJob({ kind: 'audio', units: 10 });
  await admin.call('completeOrder', id, { units: 8 });
  const keys = {
    accountKey: rowKeys.account(customer.id),
    chargeKey: rowKeys.ledgerEntry(customer.id, `charge_${id}`),
    refundKey: rowKeys.ledgerEntry(customer.id, `refund_${id}`),
    orderKey: rowKeys.order(id),
  };
  await patchRow(harness, ...corrupt(keys));
  expect(JSON.stringify(await listDifferences())).toContain(problem);
});

test('a statement waits for an entry that the index shows late', async () => {
  const { harness, grant, listEntries } = await createBillingFixture();
  for (const amount of [1, 2, 3]) await grant(amount);
  for (const hiddenIndex of [0, 1, 2]) {
    const stop = harness.intercept(async (call, send) => {
      const response = await send();
      if (call.input.IndexName && response.output.Items.length === 3) {
        response.output.Items.splice(hiddenIndex, 1);
        stop();
      }
      return response;
    });
    expect((await listEntries()).map(({ sequence }) => sequence)).toEqual([1, 2, 3]);
  }
});

test('a concurrent charge keeps its position while its row is not yet readable', async () => {
  const { harness, customer, summarizeLedger } = await createBillingFixture({ credits: 5 });
  const { id } = await harness.createUploadedOrder(customer);
  const stopConflict = harness.intercept((call, send) => {
    if (call.operation !== 'TransactWriteItems') return send();
    stopConflict();
    return Promise.reject(createConflictError(call));
  });
  await customer.call('confirmOrder', id);
  const stopHiding = harness.intercept(async (call, send) => {
    if (call.operation !== 'BatchGetItem') return send();
    stopHiding();
    return { output: { Responses: {} } };
  });
  expect(await summarizeLedger()).toEqual(['1 grant 5 = 5']);
  expect(await summarizeLedger()).toEqual(['1 grant 5 = 5', '2 charge -1 = 4']);
});
