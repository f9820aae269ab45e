import { describe, expect, it } from 'vitest';
import { declareFile } from '../support/bytes.ts';
import {
  completeJob,
  DAY_MS,
  expectAuditToPass,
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

const NOTHING = { accounts: 0, ledgerEntries: 0, orders: 0, keys: 0 };

const omitReplication = (order) =>
  JSON.parse(JSON.stringify(order, (name, value) => (name === 'replication' ? undefined : value)));

async function downloadAll(caller, orderId: string) {
  const { items } = await caller.call('listDownloads', orderId);
  return Promise.all(items.map(async ({ name, url, source }) => [name, source, await (await fetch(url)).text()]));
}

async function startBusiness() {
  const lost = await startDeployment();
  const customer = await lost.createCustomer({ credits: 100 });
  return { lost, customer, accountId: customer.id };
}

describe('a restore into a new deployment', () => {
  it('brings back ledgers, orders, results and keys, and applies a repeated request once', async () => {
    const { lost, customer, accountId } = await startBusiness();
    const { admin, clock } = lost;
    const expiresIn = (days: number) => new Date(clock.now() + days * DAY_MS).toISOString();
    await admin.call('addCredits', accountId, { amount: 8, expiresAt: expiresIn(1) });
    const topUp = { amount: 20, note: 'invoice 1', expiresAt: expiresIn(30), idempotencyKey: 'payment-1' };
    await admin.call('addCredits', accountId, topUp);
    const creation = {
      kind: 'metered',
      units: 3,
      reference: 'Case Ü',
      metadata: { case: 'ü' },
      idempotencyKey: 'order-1',
    };
    const { id } = await lost.createConfirmedOrder(customer, { 'scan.stl': 'solid' }, creation);
    await completeJob(lost, id, { units: 1, result: { triangles: 12 } });
    const refund = { amount: 1, note: 'goodwill', idempotencyKey: 'refund-1' };
    await admin.call('refundOrder', id, refund);
    clock.advance(2 * DAY_MS);
    const [job, deleted] = [await lost.createConfirmedOrder(customer), await lost.createConfirmedOrder(customer)];
    await admin.call('claimJob', job.id);
    await admin.call('failOrder', deleted.id, {});
    await customer.call('deleteOrder', deleted.id);
    const unpaid = await lost.createUploadedOrder(customer);
    const revoked = await admin.call('createKey', { role: 'worker' });
    await admin.call('revokeKey', revoked.id);
    await admin.call('putAccount', 'staff', { privileged: true });
    await replicateAll(lost);
    const [order, account] = [await admin.call('getOrder', id), await admin.call('getAccount', accountId)];
    const ledger = await readLedger(lost, accountId);
    expect(ledger.map(({ type }) => type)).toContain('expiry');

    clock.advance(10 * DAY_MS);
    const successor = await startSuccessor(lost);
    const counts = { accounts: 2, ledgerEntries: ledger.length, orders: 2, keys: 2 };
    expect(await runRestore(successor, { apply: false })).toMatchObject({
      found: counts,
      absent: counts,
      restored: NOTHING,
    });
    expect((await successor.admin.call('listAccounts')).items).toEqual([]);
    expect(await runRestore(successor)).toMatchObject({ restored: counts, problems: [] });

    const [owner, operator] = [customer, admin].map((caller) => redirectCaller(caller, successor));
    expect(await operator.call('getAccount', accountId)).toEqual({ ...account, openOrders: 0, openBytes: 0 });
    expect((await operator.call('getAccount', 'staff')).privileged).toBe(true);
    expect(omitReplication(await operator.call('getOrder', id))).toEqual(omitReplication(order));
    expect((await owner.call('listOrders', { reference: 'case ü' })).items).toMatchObject([{ id }]);
    for (const { id } of [deleted, unpaid]) expect((await owner.try('getOrder', id)).status).toBe(404);
    expect((await redirectCaller(revoked, successor).try('getCaller')).status).toBe(401);

    await operator.call('addCredits', accountId, topUp);
    await operator.call('refundOrder', id, refund);
    expect((await owner.call('createOrder', { files: [declareFile('scan.stl', 'solid')], ...creation })).id).toBe(id);
    expect(await readLedger(successor, accountId)).toEqual(ledger);
    await expectAuditToPass(successor, accountId);

    const expectFiles = async (source: string) =>
      expect(await downloadAll(owner, id)).toEqual([
        ['scan.stl', source, 'solid'],
        ['report.txt', source, 'report'],
      ]);
    await expectFiles('replica');
    await successor.advanceAndSweep(60);
    await expectFiles('primary');
    expect((await successor.takeMessages('jobs')).map(({ data }) => data.orderId)).toEqual([job.id]);
    const claimed = (await operator.call('claimNextJob')).job.order;
    expect(claimed.id).toBe(job.id);
    expect(Date.parse(claimed.deadlineAt)).toBeGreaterThan(clock.now() + 6 * DAY_MS);

    await successor.flushJournal();
    expect(await verifyJournal(successor)).toEqual([]);
    const keys = await lost.listKeys('replica', '');
    expect(await runRestore(successor)).toMatchObject({ restored: NOTHING, problems: [] });
    await replicateAll(successor);
    expect(await lost.listKeys('replica', '')).toEqual(keys);
  });

  it('keeps what the new deployment has done first, and what it does later', async () => {
    const { lost, customer, accountId } = await startBusiness();
    const topUp = { amount: 20, idempotencyKey: 'payment-1' };
    await lost.admin.call('addCredits', accountId, topUp);
    await lost.admin.call('putAccount', accountId, { privileged: false });
    const { id } = await lost.createConfirmedOrder(customer, undefined, { metadata: { a: 'PRIVATE' } });
    await completeJob(lost, id);
    await replicateAll(lost);

    const successor = await startSuccessor(lost);
    const { admin } = successor;
    await admin.call('putAccount', accountId, { privileged: true });
    await admin.call('addCredits', accountId, topUp);
    await admin.call('addCredits', accountId, { amount: 1000 });
    await runRestore(successor);
    expect(await admin.call('getAccount', accountId)).toMatchObject({ balance: 1115, privileged: true });
    await expectAuditToPass(successor, accountId);

    await admin.call('deleteOrder', id);
    await admin.call('revokeKey', (await customer.call('getCaller')).keyId);
    await replicateAll(successor);
    expect((await runRestore(successor)).restored).toEqual(NOTHING);
    expect((await admin.try('getOrder', id)).status).toBe(404);
    expect((await redirectCaller(customer, successor).try('getCaller')).status).toBe(401);
    expect(await readReplicaText(lost)).not.toContain('PRIVATE');

    const third = await startSuccessor(lost);
    expect((await runRestore(third)).journalId).toBe((await getJournalHealth(successor)).id);
    expect(await readLedger(third, accountId)).toEqual(await readLedger(successor, accountId));
    expect((await third.admin.try('getOrder', id)).status).toBe(404);
  });

  it('names a damaged segment and a lost file, and finishes once the segment is put back', async () => {
    const { lost, customer, accountId } = await startBusiness();
    await replicateAll(lost);
    await lost.admin.call('addCredits', accountId, { amount: 7 });
    await lost.flushJournal();
    const key = (await listSegmentKeys(lost)).at(-1);
    const order = await lost.createConfirmedOrder(customer);
    await lost.flushJournal();
    const intact = await readReplicaObject(lost, key);
    await lost.s3.putObject({ Bucket: 'replica', Key: key, Body: intact.slice(0, -9) });

    const successor = await startSuccessor(lost);
    expect((await runRestore(successor)).problems).toEqual([
      { type: 'damaged_object', key, problem: `${key} is damaged: it is not JSON` },
      { type: 'ledger_gap', accountId, problem: expect.stringMatching(/lacks entry 2.* after entry 3 was 102/) },
    ]);
    expect((await successor.admin.call('getAccount', accountId)).balance).toBe(100);
    await expectAuditToPass(successor, accountId);

    await lost.s3.putObject({ Bucket: 'replica', Key: key, Body: intact });
    expect((await runRestore(successor)).problems).toMatchObject([{ type: 'lost_file', orderId: order.id }]);
    expect(await readLedger(successor, accountId)).toEqual(await readLedger(lost, accountId));
    expect((await successor.admin.call('listDownloads', order.id)).items).toMatchObject([{ error: 'file_lost' }]);
  });

  it('finishes an erasure, and leaves the account erased', async () => {
    const { lost, customer, accountId } = await startBusiness();
    await lost.admin.call('addCredits', accountId, { amount: 1, note: 'PRIVATE' });
    const { id } = await lost.createConfirmedOrder(customer, { 'PRIVATE.stl': 'a' }, { metadata: { a: 'PRIVATE' } });
    await completeJob(lost, id);
    await replicateAll(lost);
    await lost.admin.call('eraseAccount', accountId);
    await lost.flushJournal();
    expect(await readReplicaText(lost)).toContain('PRIVATE');

    const successor = await startSuccessor(lost);
    expect((await runRestore(successor)).problems).toEqual([]);
    await replicateAll(successor);
    expect(await successor.admin.call('getAccount', accountId)).toMatchObject({ balance: 96, erasure: 'done' });
    expect(await readLedger(successor, accountId)).toEqual(await readLedger(lost, accountId));
    expect((await redirectCaller(customer, successor).try('getCaller')).status).toBe(401);
    expect(await readReplicaText(lost)).not.toContain('PRIVATE');
    expect((await runRestore(successor)).restored).toEqual(NOTHING);
  });

  it('asks which of several journals, and stops the lost deployment from writing if it comes back', async () => {
    const { lost, customer, accountId } = await startBusiness();
    const { id } = await lost.createConfirmedOrder(customer);
    await completeJob(lost, id);
    await replicateAll(lost);
    const unrelated = await startSuccessor(lost);
    await unrelated.createCustomer({ credits: 1 });
    await replicateAll(unrelated);

    const successor = await startSuccessor(lost);
    const { items, defaultId } = await successor.admin.call('listJournals');
    expect([items.length, defaultId]).toEqual([2, undefined]);
    const journalId = (await getJournalHealth(lost)).id;
    expect((await runRestore(successor, { journalId })).restored.accounts).toBe(1);

    const keys = await lost.listKeys('replica', '');
    await lost.admin.call('addCredits', accountId, { amount: 7 });
    await lost.flushJournal();
    await customer.call('deleteOrder', id);
    await lost.drainQueues();
    await lost.advanceAndSweep(300);
    await lost.flushJournal();
    expect(await lost.listKeys('replica', '')).toEqual(keys);
    expect((await getJournalHealth(lost)).state).toBe('SUPERSEDED');

    await lost.s3.deleteObject({ Bucket: 'replica', Key: `journal/${journalId}/successor.json` });
    await lost.advanceAndSweep(60);
    await lost.flushJournal();
    expect(await getJournalHealth(lost)).toEqual({ id: journalId, state: 'CURRENT', lagSeconds: 0 });
  });
});
