import { expect, test } from 'vitest';
import { rowKeys } from '../../../contract/table.ts';
import { useOperatorHarness, waitUntil } from './fixture.ts';

const metered = { price: 1, pricePerUnit: 2, unit: 'minute', cancelBeforeClaim: true };
const harness = useOperatorHarness({
  kinds: { default: { price: 1 }, metered, temporary: { price: 1, deleteAfterDays: 1 } },
});
const { runCli, runCliJson, startProxy } = harness;

async function createAccount(accountId: string) {
  await harness.admin.putAccount(accountId);
  await harness.admin.addCredits(accountId, { amount: 100 });
}

test('a metered order is uploaded, settled and refunded once', async () => {
  const upload = ['upload', import.meta.filename, '--kind', 'metered'];
  expect(await runCli(upload)).toMatchObject({ code: 2, stderr: expect.stringContaining('--units') });
  const { id } = await runCliJson([...upload, '--units', '5']);
  expect(await runCliJson(['orders', 'complete', id, '--units', '3'])).toMatchObject({ charged: 11, refunded: 4 });
  const refund = ['orders', 'refund', id, '2', '--note', 'Late', '--idempotency-key', 'ticket-1'];
  await runCliJson(refund);
  expect((await runCli(refund)).stdout).toMatch(/^units +5\nprice +11\ncharged +11\nrefunded +6$.*^used units +3$/ms);
  expect(await runCli(['orders', 'refund', id, '6'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('orders show'),
  });
  expect((await harness.admin.listLedger('demo')).items[0]).toMatchObject({ amount: 2, note: 'Late' });
});

test('orders cancel refunds an unclaimed job', async () => {
  const { id } = await harness.submitOrder([['a', 'a']], { kind: 'metered', units: 1 });
  expect(await runCliJson(['orders', 'cancel', id])).toMatchObject({ status: 'CANCELLED', charged: 3, refunded: 3 });
});

test('--expires-at takes a date as its start in UTC, and accounts show lists it', async () => {
  await createAccount('trial');
  const addCredits = (time: string) =>
    runCli(['credits', 'add', 'trial', '5', '--expires-at', time], { TZ: 'Asia/Seoul' });
  expect((await addCredits('2099-02-01')).stdout).toContain('expires at 2099-02-01T00:00:00Z');
  expect(await addCredits('2099-02-30')).toMatchObject({ code: 2, stderr: expect.stringContaining('expiresAt') });
  expect((await runCli(['accounts', 'show', 'trial'])).stdout).toMatch(
    /^balance +105$.*^5 +2099-02-01T00:00:00.000Z$/ms,
  );
});

test('--csv prints every page of the range, and nothing for an unknown account', async () => {
  await createAccount('statement');
  await harness.admin.addCredits('statement', { amount: -3, note: '=SUM(A1)' });
  const { proxy, env } = await startProxy();
  const firstPage = await harness.admin.listLedger('statement', { limit: 1 });
  proxy.fail('listLedger', { status: 200, body: JSON.stringify(firstPage) });
  const printCsv = (...args: string[]) => runCli(['credits', 'ledger', '--csv', ...args], env);
  expect((await printCsv('statement')).stdout.split('\r\n')).toEqual([
    expect.stringMatching(/^\uFEFFsequence,/),
    expect.stringMatching(/^2,.*,"adjustment",-3,97,.*,"'=SUM\(A1\)"$/),
    expect.stringMatching(/^1,.*,"grant",100,100,/),
    '',
  ]);
  for (const range of ['--from=2099-01-01', '--to=2020-01-01T00:00:00+09:00']) {
    expect((await printCsv('statement', range)).stdout).toMatch(/^\uFEFFsequence,.*\r\n$/);
  }
  expect(await printCsv('absent')).toMatchObject({ code: 1, stdout: '' });
});

test('accounts erase needs --yes and no running job, and waits for completion', async () => {
  await createAccount('leaver');
  const { id } = await harness.submitOrder([['a', 'abc']], { accountId: 'leaver' });
  const erase = ['accounts', 'erase', 'leaver'];
  expect(await runCli([...erase, '--yes'])).toMatchObject({ code: 1, stderr: expect.stringContaining(id) });
  await harness.admin.completeOrder(id);
  expect(await runCli(erase)).toMatchObject({ code: 2, stderr: expect.stringMatching(/1 order \(3 B.*--yes/s) });
  const account = await harness.admin.getAccount('leaver');
  expect(account.erasure).toBeUndefined();

  const { proxy, env } = await startProxy();
  proxy.fail('getAccount', { status: 200, body: JSON.stringify({ ...account, erasure: 'running' }) }, 2);
  expect(await runCli([...erase, '--yes'], env)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^erasure +done$/m),
    stderr: expect.stringMatching(/orders? left/),
  });
  await expect(harness.admin.getOrder(id)).rejects.toMatchObject({ code: 'not_found' });
});

test('retention apply changes nothing without --yes', async () => {
  const { id } = await harness.submitOrder([['a', 'a']], { kind: 'temporary' });
  await harness.admin.completeOrder(id);
  // As if it had ended long before the kind got `deleteAfterDays`.
  await harness.db.update({
    TableName: harness.stack.aws.table,
    Key: rowKeys.order(id),
    UpdateExpression: 'SET endedAt = :endedAt REMOVE deleteAt',
    ExpressionAttributeValues: { ':endedAt': Date.parse('2020-01-01') },
  });
  await waitUntil(async () => expect((await harness.admin.listRetentionChanges()).items).toHaveLength(1));
  expect((await runCli(['retention', 'apply'])).stdout).toMatch(new RegExp(`${id} +temporary .* now .*--yes`, 's'));
  expect(await harness.admin.getOrder(id)).toMatchObject({ status: 'COMPLETED' });
  const apply = ['retention', 'apply', '--yes', '--idempotency-key', 'shorter-retention'];
  expect(await runCliJson(apply)).toMatchObject({ applied: true, orders: [{ orderId: id, action: 'deleted' }] });
  expect(await runCliJson(apply)).toEqual({ applied: true, orders: [] });
  await expect(harness.admin.getOrder(id)).rejects.toMatchObject({ code: 'not_found' });
});
