import { describe, expect, it, vi } from 'vitest';
import { addAdminKey } from '../../scripts/deploy/admin-key.ts';
import { redeploy } from '../handlers/fixture.ts';
import {
  completeJob,
  DAY_MS,
  getJournalHealth,
  listSegmentKeys,
  readLedger,
  readReplicaObject,
  readReplicaText,
  redirectCaller,
  replicateAll,
  runRestore,
  startDeployment,
  startSuccessor,
  verifyJournal,
} from './fixture.ts';

const failReplica = (harness) =>
  harness.intercept((call, send) => {
    if (call.input.Bucket !== 'replica') return send();
    throw Object.assign(new Error('Unavailable'), { name: 'ServiceUnavailable', $metadata: { httpStatusCode: 503 } });
  });

describe('the journal', () => {
  it('writes the changes of a second as one object, and none for a lease', async () => {
    const harness = await startDeployment();
    const [customer, worker] = [await harness.createCustomer({ credits: 100 }), await harness.createWorker()];
    await replicateAll(harness);
    const orders = [];
    for (let index = 0; index < 5; index++) orders.push(await harness.createConfirmedOrder(customer));
    await harness.drainQueues();
    const calls = await harness.recordCalls(harness.flushJournal);
    expect(calls.filter(({ operation }) => operation === 'PutObject').map(({ input }) => input.Key)).toEqual([
      (await listSegmentKeys(harness)).at(-1),
    ]);

    const { lease } = await worker.call('claimJob', orders[0].id);
    await worker.call('heartbeat', orders[0].id, { leaseToken: lease.token });
    expect(await harness.recordCalls(harness.flushJournal)).toEqual([]);
    expect(await getJournalHealth(harness)).toMatchObject({ state: 'CURRENT', lagSeconds: 0 });
  });

  it('loses nothing in an outage, reports the lag, and never makes a request wait', async () => {
    const harness = await startDeployment();
    const customer = await harness.createCustomer({ credits: 100 });
    await replicateAll(harness);
    const recover = failReplica(harness);
    await harness.admin.call('addCredits', customer.id, { amount: 7, note: 'during the outage' });
    await harness.createConfirmedOrder(customer);
    await harness.flushJournal();
    await harness.advanceAndSweep(3600);
    expect((await getJournalHealth(harness)).lagSeconds).toBeGreaterThanOrEqual(3600);

    recover();
    await harness.advanceAndSweep(60);
    await harness.flushJournal();
    expect(await getJournalHealth(harness)).toMatchObject({ state: 'CURRENT', lagSeconds: 0 });
    const successor = await startSuccessor(harness);
    await runRestore(successor);
    expect(await readLedger(successor, customer.id)).toEqual(await readLedger(harness, customer.id));
  });

  it('holds no secret, and no text of a deleted order or an erased account', async () => {
    const harness = await startDeployment();
    const { admin } = harness;
    const customer = await harness.createCustomer({ credits: 100 });
    const accountId = customer.id;
    const { key } = await admin.call('createKey', { role: 'account', accountId, label: 'LABEL', idempotencyKey: 'k' });
    const { secret } = await admin.call('createWebhook', { url: 'https://hooks.example.com/a' });
    await admin.call('addCredits', accountId, { amount: 1, note: 'NOTE' });
    const deleted = await harness.createConfirmedOrder(customer, { 'NAME-1.stl': 'a' }, { metadata: { a: 'META-1' } });
    const { token } = await customer.call('createOrderToken', deleted.id, {});
    await completeJob(harness, deleted.id, { result: 'RESULT-1' });
    const kept = await harness.createConfirmedOrder(customer, { 'NAME-2.stl': 'b' }, { metadata: { a: 'META-2' } });
    await admin.call('failOrder', kept.id, { reason: 'REASON-2' });
    await admin.call('deleteWebhook', (await admin.call('listWebhooks')).items[0].id);
    await replicateAll(harness);
    const findTexts = async () => new Set((await readReplicaText(harness)).match(/LABEL|NOTE|[A-Z]{4,6}-\d/g));
    expect(await findTexts()).toEqual(
      new Set(['LABEL', 'NOTE', 'NAME-1', 'META-1', 'RESULT-1', 'NAME-2', 'META-2', 'REASON-2']),
    );
    const text = await readReplicaText(harness);
    for (const credential of [key, token, secret, customer.key]) expect(text).not.toContain(credential.slice(-20));

    await customer.call('deleteOrder', deleted.id);
    await replicateAll(harness);
    expect(await findTexts()).toEqual(new Set(['LABEL', 'NOTE', 'NAME-2', 'META-2', 'REASON-2']));

    await admin.call('eraseAccount', accountId);
    await admin.call('putAccount', accountId, {});
    harness.clock.advance(1);
    await admin.call('addCredits', accountId, { amount: 1, note: 'LATER-3' });
    await harness.flushJournal();
    await replicateAll(harness);
    expect(await findTexts()).toEqual(new Set(['LATER-3']));
    expect(await verifyJournal(harness)).toEqual([]);
  });

  it('erases text that it wrote while the order was being deleted', async () => {
    const harness = await startDeployment();
    const customer = await harness.createCustomer({ credits: 100 });
    const { id } = await harness.createConfirmedOrder(customer, undefined, { metadata: { a: 'PRIVATE' } });
    await harness.admin.call('completeOrder', id, {});
    const stop = harness.intercept(async (call, send) => {
      if (call.operation !== 'PutObject' || !call.input.Key.startsWith('journal/orders/')) return send();
      stop();
      await customer.call('deleteOrder', id);
      await harness.drainQueues();
      return send();
    });
    await replicateAll(harness);
    expect((await customer.try('getOrder', id)).status).toBe(404);
    expect(await readReplicaText(harness)).not.toContain('PRIVATE');
  });

  it('gets an admin key that a script writes directly to the table', async () => {
    const harness = await startDeployment();
    for (const seconds of [1, 600]) await harness.advanceAndSweep(seconds).then(harness.flushJournal);
    const keys = [];
    vi.spyOn(Date, 'now').mockReturnValueOnce(harness.clock.now());
    await addAdminKey({ client: harness.table, name: harness.names.table }, async (key) => void keys.push(key));
    await harness.advanceAndSweep(60).then(harness.flushJournal);
    expect(await verifyJournal(harness)).toEqual([]);
    const successor = await startSuccessor(harness);
    await runRestore(successor);
    expect((await redirectCaller({ key: keys[0] }, successor).call('getCaller')).role).toBe('admin');
  });

  it('is written again to a new replica', async () => {
    const harness = await startDeployment();
    const customer = await harness.createCustomer({ credits: 100 });
    const { id } = await harness.createConfirmedOrder(customer, undefined, { metadata: { a: 1 } });
    await replicateAll(harness);
    await harness.s3.createBucket({ Bucket: 'second' });
    harness.env.TOLLGATE_REPLICA_BUCKET = 'second';
    await redeploy(harness, {});
    expect((await getJournalHealth(harness)).state).toBe('COPYING');
    await harness.advanceAndSweep(60);
    await replicateAll(harness);
    expect(await getJournalHealth(harness)).toMatchObject({ state: 'CURRENT', lagSeconds: 0 });

    const successor = await startSuccessor(harness, 'second');
    expect((await runRestore(successor)).problems).toEqual([]);
    expect(await readLedger(successor, customer.id)).toEqual(await readLedger(harness, customer.id));
    expect(await successor.admin.call('getOrder', id)).toMatchObject({ metadata: { a: 1 }, fileCount: 1 });
  });

  it('does not miss an expiry that has only just been recorded', async () => {
    const harness = await startDeployment();
    const { admin, clock } = harness;
    const { id } = await harness.createCustomer();
    await admin.call('addCredits', id, { amount: 1, expiresAt: new Date(clock.now() + DAY_MS).toISOString() });
    await replicateAll(harness);
    clock.advance(2 * DAY_MS);
    expect((await readLedger(harness, id))[0].type).toBe('expiry');
    expect(await verifyJournal(harness)).toEqual([]);
  });

  it('is verified against the table, and rebuilt if it is damaged', async () => {
    const harness = await startDeployment();
    const customer = await harness.createCustomer({ credits: 100 });
    await replicateAll(harness);
    await harness.admin.call('addCredits', customer.id, { amount: 7, note: 'invoice' });
    await harness.flushJournal();
    const { id } = await harness.createConfirmedOrder(customer, undefined, { metadata: { a: 1 } });
    await replicateAll(harness);
    const [topUpKey, chargeKey] = (await listSegmentKeys(harness)).slice(-2);
    const textKey = `journal/orders/${id}/open.json`;
    const Body = (await readReplicaObject(harness, topUpKey)).replace('"amount":7', '"amount":9');
    await harness.s3.putObject({ Bucket: 'replica', Key: topUpKey, Body });
    for (const Key of [chargeKey, textKey]) await harness.s3.deleteObject({ Bucket: 'replica', Key });

    expect((await verifyJournal(harness)).map(({ problem }) => problem).sort()).toEqual([
      `${topUpKey} is damaged: its SHA-256 does not match`,
      `${chargeKey} is missing`,
      `${textKey} is missing`,
      'the journal lacks the current state of ledger entry 2',
      'the journal lacks the current state of ledger entry 3',
      'the journal lacks the current state of the order',
    ]);

    const { id: journalId } = await harness.admin.call('rebuildJournal');
    expect(await getJournalHealth(harness)).toMatchObject({ id: journalId, state: 'COPYING' });
    await harness.flushJournal();
    expect(await verifyJournal(harness)).toEqual([]);
    const successor = await startSuccessor(harness);
    expect(await runRestore(successor)).toMatchObject({
      journalId,
      problems: [],
      restored: { ledgerEntries: 3, orders: 1 },
    });
  });
});
