import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { Tollgate } from '../../../client/node/index.ts';
import { rowKeys } from '../../../contract/table.ts';
import { claimInspection } from '../../client/inspector.ts';
import { blockExpiry } from '../../support/block-expiry.ts';
import { startReceiver } from '../../support/receiver.ts';
import { useOperatorHarness, waitUntil } from './fixture.ts';

const harness = useOperatorHarness({
  kinds: { default: { price: 1 }, inspected: { price: 1, pricePerUnit: 2, inspect: true, maxAttempts: 1 } },
});
const { runCli, runCliJson, startProxy } = harness;

test('accounts are created, changed and listed', async () => {
  expect(await runCliJson(['accounts', 'create', 'staff', '--privileged'])).toMatchObject({
    id: 'staff',
    privileged: true,
  });
  expect(await runCliJson(['accounts', 'set', 'staff'])).toMatchObject({ privileged: true });
  await runCliJson(['accounts', 'set', 'staff', '--no-privileged']);
  expect((await runCli(['accounts', 'show', 'staff'])).stdout).toMatch(/^privileged +no$/m);
  const firstPage = await runCli(['accounts', 'list', '--limit', '1']);
  expect(firstPage.stdout).toMatch(/^ID {5}BALANCE .*\nstaff {2}0 .*\n$/);
  expect(firstPage.stderr).toContain('--all');
});

test('credits add is idempotent, accepts a negative amount and escapes its note', async () => {
  await harness.admin.putAccount('acme');
  const grant = ['credits', 'add', 'acme', '10', '--idempotency-key', 'invoice-1', '--note', 'a\u001b[2J\nb'];
  expect([await runCliJson(grant), await runCliJson(grant)]).toEqual([{ balance: 10 }, { balance: 10 }]);
  expect(await runCliJson(['credits', 'add', 'acme', '-3'])).toEqual({ balance: 7 });
  expect(await runCli(['credits', 'add', 'acme', '1,000'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Expected an integer'),
  });
  const { stdout } = await runCli(['credits', 'ledger', 'acme']);
  expect(stdout).toMatch(/adjustment +-3 .*\n.*grant +10 +10 +- +a\\u001b\[2J\\u000ab\n$/);
});

test('a top-up with an unknown outcome prints its idempotency key', async () => {
  await harness.admin.putAccount('lost-response');
  const { proxy, env } = await startProxy();
  proxy.fail('addCredits', 'lose-response');
  proxy.rules.push(({ name }) => (name === 'addCredits' ? { status: 200, body: '<html>' } : undefined));
  const { code, stderr } = await runCli(['credits', 'add', 'lost-response', '5'], env);
  expect(code).toBe(5);
  const [, key] = /--idempotency-key (\w+)/.exec(stderr);
  expect((await harness.admin.getAccount('lost-response')).balance).toBe(5);
  expect(await runCliJson(['credits', 'add', 'lost-response', '5', '--idempotency-key', key])).toEqual({ balance: 5 });
});

test('a repeat with the printed key returns the same key, token, webhook or secret', async () => {
  const order = await harness.admin.createOrder({ accountId: 'demo', draft: true, files: [] });
  const { url } = await startReceiver();
  const { proxy, env } = await startProxy();
  async function loseResponseAndRepeat(routeName: string, args: string[]) {
    proxy.reset();
    proxy.fail(routeName, 'lose-response');
    proxy.fail(routeName, { status: 200, body: '<html>' });
    const { code, stderr } = await runCli(args, env);
    expect(code).toBe(5);
    const [, key] = /--idempotency-key (\w+)/.exec(stderr);
    expect(proxy.filterRequests(routeName)[0].headers['idempotency-key']).toBe(key);
    const repeat = () => runCliJson([...args, '--idempotency-key', key]);
    const result = await repeat();
    expect(await repeat()).toEqual(result);
    return result;
  }

  const key = await loseResponseAndRepeat('createKey', ['keys', 'create', 'worker', '--label', 'once']);
  expect((await harness.admin.listKeys()).items.filter(({ label }) => label === 'once')).toMatchObject([
    { id: key.id },
  ]);
  const token = await loseResponseAndRepeat('createOrderToken', ['orders', 'token', order.id]);
  expect((await harness.admin.listOrderTokens(order.id)).items).toMatchObject([{ id: token.id }]);
  const webhook = await loseResponseAndRepeat('createWebhook', ['webhooks', 'add', url]);
  expect((await harness.admin.listWebhooks()).items).toMatchObject([{ id: webhook.id }]);
  await loseResponseAndRepeat('rotateWebhookSecret', ['webhooks', 'rotate', webhook.id]);
  await harness.admin.deleteWebhook(webhook.id);
});

test('a key is shown once, has only its role, and can be revoked', async () => {
  const { id, key } = await runCliJson(['keys', 'create', 'account', '--account', 'demo', '--label', 'shop']);
  expect((await runCli(['keys', 'list'], { TOLLGATE_URL: harness.stack.url, TOLLGATE_KEY: key })).code).toBe(3);
  const { stdout } = await runCli(['keys', 'list']);
  expect(stdout).toMatch(new RegExp(`${id} +account +demo .* shop`));
  expect(stdout).not.toContain(key);
  await runCliJson(['keys', 'revoke', id]);
  expect((await harness.admin.listKeys()).items.map((listedKey) => listedKey.id)).not.toContain(id);
});

test('an order is waived, confirmed and completed; another fails and is deleted', async () => {
  const { id } = await harness.submitOrder([['über.stl', 'solid']], { confirm: false });
  await runCliJson(['orders', 'waive', id]);
  expect(await runCliJson(['orders', 'confirm', id])).toMatchObject({ status: 'PROCESSING', charged: 0 });
  await runCliJson(['orders', 'complete', id, '--result', '{"score":9}']);
  expect((await runCli(['orders', 'show', id])).stdout).toMatch(
    /COMPLETED.*result +\{"score":9\}.*STORED .* über\.stl/s,
  );
  expect(await runCliJson(['orders', 'list', '--status', 'completed', '--account', 'demo'])).toMatchObject([{ id }]);

  const other = await harness.submitOrder([['a', 'a']]);
  expect(await runCliJson(['orders', 'fail', other.id, '--reason', 'No'])).toMatchObject({
    status: 'FAILED',
    reason: 'No',
  });
  await runCliJson(['orders', 'delete', other.id]);
  await expect(harness.admin.getOrder(other.id)).rejects.toMatchObject({ code: 'not_found' });
});

test.each(['confirm', 'waive'])('%s refuses an order that has changed since it was shown', async (verb) => {
  const { id } = await harness.submitOrder([['a', 'a']], { confirm: false });
  const [, shownVersion] = /^version +(\d+)$/m.exec((await runCli(['orders', 'show', id])).stdout);
  const addFile = (name: string) => harness.admin.addFiles(id, { files: [{ name, data: Buffer.from(name) }] });
  await addFile('second');
  expect(await runCli(['orders', verb, id, '--expected-version', shownVersion])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('second'),
    stderr: expect.stringContaining('has 2 files'),
  });

  const { proxy, env } = await startProxy();
  proxy.rules.push(async ({ name }) => void (name === `${verb}Order` && (await addFile('third'))));
  const { code, stderr } = await runCli(['orders', verb, id], env);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/has 2 files.*has 3 files/s)]);
  expect(await harness.admin.getOrder(id)).toMatchObject({ status: 'WAITING', waived: false });

  const accepted = await runCliJson(['orders', verb, id, ...stderr.trim().split(' ').slice(-2)]);
  expect(accepted).toMatchObject(verb === 'waive' ? { waived: true } : { status: 'PROCESSING' });
});

test.each(['confirm', 'waive'])('%s can be repeated with one key although it raises the version', async (verb) => {
  const { id } = await harness.submitOrder([['a', 'a']], { confirm: false });
  const args = ['orders', verb, id, '--idempotency-key', `${verb}-${id}`];
  const { version } = await runCliJson(args);
  expect(await runCliJson(args)).toMatchObject({ id, version });
});

test('a failed inspection is listed, explained and retried, and its price is not accepted by default', async () => {
  const { id } = await harness.submitOrder([['a', 'a']], { kind: 'inspected', confirm: false });
  await (await claimInspection(harness.admin, 'demo')).fail('first line\n\u001b[2Jsecond line\n');
  expect((await runCli(['orders', 'list', '--inspection-stalled'])).stdout).toMatch(
    new RegExp(`^.*\n${id} .* FAILED +- +-\n$`),
  );
  expect((await runCli(['orders', 'show', id])).stdout).toContain(
    'DIAGNOSTICS\n  first line\n  \\u001b[2Jsecond line\n',
  );
  expect((await runCli(['orders', 'confirm', id])).stderr).toContain(`orders retry-inspection ${id}`);
  await runCliJson(['orders', 'retry-inspection', id]);

  await (await claimInspection(harness.admin, 'demo')).pass(3);
  const { code, stderr } = await runCli(['orders', 'confirm', id]);
  expect([code, stderr]).toEqual([7, expect.stringContaining('costs 7 credits')]);
  expect(await runCliJson(['orders', 'confirm', id, ...stderr.trim().split(' ').slice(-2)])).toMatchObject({
    charged: 7,
  });
  const { lease } = await harness.admin.claimJob(id);
  await harness.admin.heartbeat(id, { leaseToken: lease.token, progress: { fraction: 0.5, message: 'Slicing' } });
  expect((await runCli(['orders', 'show', id])).stdout).toMatch(/^inspection +PASSED\nprogress +50%, Slicing$/m);
});

test('--expiry-blocked lists the blocked orders and explains how to resolve them', async () => {
  const [blocked] = await Promise.all(
    ['a', 'b'].map((name) => harness.submitOrder([[name, name]], { confirm: false })),
  );
  await blockExpiry(harness.stack, blocked.id);
  expect(await runCliJson(['orders', 'list', '--expiry-blocked'])).toMatchObject([{ id: blocked.id }]);
  expect(await runCli(['orders', 'show', blocked.id])).toMatchObject({
    stdout: expect.stringContaining('expiry blocked'),
    stderr: expect.stringContaining('`orders cancel` to erase'),
  });
});

test('replication status reports a primary outage and each former replica', async () => {
  const { proxy, env } = await startProxy();
  const health = await harness.admin.getReplicationHealth();
  const primaryBreaker = { state: 'OPEN', since: health.at, cause: { type: 'InternalError', message: 'Down' } };
  const formerReplicas = [
    { bucket: 'drained', replacedAt: health.at, remainingFiles: 0 },
    { bucket: 'needed', endpoint: 'https://s3.example.com', replacedAt: health.at, remainingFiles: 2 },
  ];
  const body = JSON.stringify({ ...health, backlog: 0, primaryBreaker, formerReplicas });
  proxy.rules.push(({ path }) => (path.endsWith('/replication/health') ? { status: 200, body } : undefined));
  const { stdout, stderr } = await runCli(['replication', 'status'], env);
  expect(stdout).toMatch(/^primary +down since .*InternalError: Down$/m);
  expect(stderr).toMatch(/drained at Amazon S3 .* Empty it yourself.*\n.*needed at https.* Keep it .* 2 files/);
});

test('an order with a PENDING file gets a token, is not confirmed, and is cancelled', async () => {
  const { id } = await harness.admin.createOrder({ accountId: 'demo', files: [{ name: 'a', size: 1 }] });
  const { token, id: tokenId } = await runCliJson(['orders', 'token', id, '--allow-edits', '--expires-in', '600']);
  expect(await new Tollgate({ url: harness.stack.url, key: token }).getCaller()).toMatchObject({
    orderId: id,
    allowEdits: true,
  });
  const { stdout } = await runCli(['orders', 'tokens', id]);
  expect(stdout).toMatch(new RegExp(`${tokenId} +yes`));
  expect(stdout).not.toContain(token);
  await runCliJson(['orders', 'revoke-token', id, tokenId]);
  expect(await runCliJson(['orders', 'tokens', id])).toEqual([]);
  expect(await runCli(['orders', 'confirm', id])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('is missing 1 file'),
  });
  expect(await runCliJson(['orders', 'cancel', id])).toMatchObject({ status: 'CANCELLED' });
});

test('a webhook is added, replayed, rotated, disabled and removed', async () => {
  const { url, events } = await startReceiver();
  const added = await runCliJson(['webhooks', 'add', url, '--events', 'order.confirmed, order.expired']);
  await harness.submitOrder([['a', 'a']]);
  await waitUntil(async () =>
    expect((await harness.admin.listDeliveries(added.id)).items).toMatchObject([{ status: 'DELIVERED' }]),
  );
  expect((await runCli(['webhooks', 'deliveries', added.id])).stdout).toMatch(
    /order\.confirmed .* DELIVERED .* 200\n$/,
  );
  await runCliJson(['webhooks', 'replay', added.id, events[0].id]);
  await waitUntil(() => expect(events).toEqual([events[0], events[0]]));
  expect((await runCliJson(['webhooks', 'rotate', added.id])).secret).not.toBe(added.secret);
  expect(await runCliJson(['webhooks', 'list'])).toMatchObject([{ url, events: ['order.confirmed', 'order.expired'] }]);
  await runCliJson(['webhooks', 'disable', added.id]);
  expect((await runCli(['webhooks', 'list'])).stdout).toMatch(/disabled \(manual\) +\d{4}-/);
  expect(await runCliJson(['webhooks', 'enable', added.id])).toMatchObject({ enabled: true });
  await runCliJson(['webhooks', 'remove', added.id]);
  expect((await harness.admin.listWebhooks()).items).toEqual([]);
});

describe('audit', () => {
  const table = () => ({ TableName: harness.stack.aws.table });
  const set = (Key: object, name: string, value: number) =>
    harness.db.update({
      ...table(),
      Key,
      UpdateExpression: `SET ${name} = :value`,
      ExpressionAttributeValues: { ':value': value },
    });

  async function createChargedOrder(accountId: string) {
    await harness.admin.putAccount(accountId);
    await harness.admin.addCredits(accountId, { amount: 5 });
    return (await harness.submitOrder([['a', 'a']], { accountId })).id;
  }

  test('proves an account that gets up to 60 entries a second, and one before each request', async () => {
    await createChargedOrder('busy');
    const { proxy, env } = await startProxy();
    const addEntry = () => harness.admin.addCredits('busy', { amount: 1 });
    proxy.rules.push(async () => void (await addEntry()));
    const controller = new AbortController();
    const traffic = (async () => {
      while (!controller.signal.aborted) await Promise.all([addEntry(), setTimeout(1000 / 60)]);
    })();
    const report = await runCliJson(['audit', 'busy'], 0, env).finally(() => controller.abort());
    await traffic;
    const sequence = report.ledgerEntries;
    expect(report).toEqual({
      accounts: 1,
      ledgerEntries: sequence,
      differences: [],
      proved: [{ accountId: 'busy', sequence }],
    });
    expect(sequence).toBeGreaterThan(2);
    expect(sequence).toBeLessThan((await harness.admin.getAccount('busy')).ledgerEntries);
  });

  test('retries a ledger migration more often than other errors', async () => {
    await createChargedOrder('migrating');
    const { proxy, env } = await startProxy();
    const detail = 'The ledger of migrating is being migrated. Each retry continues the migration.';
    proxy.fail('auditAccount', { status: 503, body: JSON.stringify({ code: 'unavailable', detail }) }, 7);
    expect(await runCli(['audit', 'migrating'], env)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/PROVED TO SEQUENCE\nmigrating +2\n/),
      stderr: expect.stringContaining(detail),
    });
  });

  test('finds an edited balance, an edited charge, a lost entry and a forged one', async () => {
    expect((await runCliJson(['audit'])).differences).toEqual([]);
    const [, edited, lost] = await Promise.all(['wrong-balance', 'edited', 'lost', 'forged'].map(createChargedOrder));
    await set(rowKeys.account('wrong-balance'), 'balance', 400);
    await set(rowKeys.order(edited), 'charged', 0);
    await harness.db.delete({ ...table(), Key: rowKeys.ledgerEntry('lost', `charge_${lost}`) });
    const [, grant] = (await harness.admin.listLedger('forged')).items;
    const { Item } = await harness.db.get({ ...table(), Key: rowKeys.ledgerEntry('forged', grant.id) });
    await harness.db.put({ ...table(), Item: { ...Item, sk: 'copy', id: 'copy', listSk: `${Item.listSk}0` } });

    const { differences, proved } = await runCliJson(['audit'], 1);
    expect(proved.map(({ accountId }) => accountId)).not.toContain('wrong-balance');
    expect(differences.sort((a, b) => a.accountId.localeCompare(b.accountId))).toEqual([
      { accountId: 'edited', orderId: edited, problem: 'was charged 0, but its charge is of 1' },
      { accountId: 'forged', problem: 'ledger entry copy repeats the sequence number 1' },
      { accountId: 'lost', problem: 'the ledger lacks entry 2' },
      { accountId: 'lost', orderId: lost, problem: 'is PROCESSING, but has no charge' },
      { accountId: 'wrong-balance', problem: 'has a balance of 400, but its ledger sums to 4' },
    ]);
  });
});

test('orders are found by reference, id prefix and date, and accounts by prefix', async () => {
  await writeFile(join(harness.directory, 'scan.stl'), 'solid');
  const env = { XDG_STATE_HOME: harness.directory };
  const { id, createdAt } = await runCliJson(['upload', 'scan.stl', '--reference', 'Case\u001b 7'], 0, env);
  for (const filter of [
    ['--reference', 'case\u001b 7'],
    ['--id-prefix', id.slice(0, 12)],
    ['--from', createdAt],
  ])
    expect(await runCliJson(['orders', 'list', ...filter])).toMatchObject([{ id }]);
  expect((await runCli(['orders', 'list', '--from', createdAt])).stdout).toMatch(/ Case\\u001b 7\n$/);
  expect(await runCliJson(['orders', 'list', '--to', '2020-01-01'])).toEqual([]);
  expect(await runCliJson(['accounts', 'list', '--id-prefix', 'dem'])).toMatchObject([{ id: 'demo' }]);
});
