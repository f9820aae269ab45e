import { describe, expect, it } from 'vitest';
import {
  backUpTable,
  completeJob,
  DAY_MS,
  expectAuditToPass,
  getJournalHealth,
  listSegmentKeys,
  readLedger,
  readReplicaObject,
  readReplicaText,
  replicateAll,
  runRestore,
  startDeployment,
  verifyJournal,
} from './fixture.ts';

describe('a restore into a table from a backup', () => {
  it('settles orders whose expiry was blocked, and repeats deletions and revocations', async () => {
    const harness = await startDeployment();
    const { admin } = harness;
    const customer = await harness.createCustomer({ credits: 100 });
    const accountId = customer.id;
    const paid = await harness.createUploadedOrder(customer);
    const deleted = await harness.createConfirmedOrder(customer, undefined, { metadata: { a: 'PRIVATE' } });
    await completeJob(harness, deleted.id);
    const key = await admin.call('createKey', { role: 'worker' });
    await replicateAll(harness);
    const restoreBackup = await backUpTable(harness);
    await customer.call('confirmOrder', paid.id);
    await completeJob(harness, paid.id, { result: 'done' });
    await customer.call('deleteOrder', deleted.id);
    await admin.call('revokeKey', key.id);
    await replicateAll(harness);
    const ledger = await readLedger(harness, accountId);
    const readSegments = (keys) => Promise.all(keys.map((key) => readReplicaObject(harness, key)));
    const segmentKeys = await listSegmentKeys(harness);
    const segments = await readSegments(segmentKeys);

    await restoreBackup();
    await admin.call('addCredits', accountId, { amount: 7 });
    await harness.flushJournal();
    expect(await readSegments(segmentKeys)).toEqual(segments);
    await harness.advanceAndSweep(3 * 86_400);
    await harness.flushJournal();
    expect((await admin.call('listOrders', { expiryBlocked: true })).items).toHaveLength(1);
    expect((await getJournalHealth(harness)).state).toBe('AWAITING_RESTORE');
    expect(await verifyJournal(harness)).toMatchObject([{ type: 'conflict' }]);

    expect(await runRestore(harness)).toMatchObject({
      problems: [],
      restored: { ledgerEntries: 1, orders: 2, keys: 1 },
    });
    await replicateAll(harness);
    expect((await admin.call('listOrders', { expiryBlocked: true })).items).toEqual([]);
    expect(await customer.call('getOrder', paid.id)).toMatchObject({
      ...{ status: 'COMPLETED', result: 'done' },
      results: [{ name: 'report.txt', replication: { status: 'REPLICATED' } }],
    });
    expect(await admin.call('getAccount', accountId)).toMatchObject({
      balance: ledger[0].balanceAfter + 7,
      openOrders: 0,
    });
    expect((await customer.try('getOrder', deleted.id)).status).toBe(404);
    expect((await admin.call('listKeys')).items.map(({ id }) => id)).not.toContain(key.id);
    expect(await readReplicaText(harness)).not.toContain('PRIVATE');
    await expectAuditToPass(harness, accountId);
    expect(await getJournalHealth(harness)).toMatchObject({ state: 'CURRENT', lagSeconds: 0 });
    expect(await verifyJournal(harness)).toEqual([]);
  });

  it('keeps the refunds of both, once each, up to the charge', async () => {
    const harness = await startDeployment();
    const { admin } = harness;
    const customer = await harness.createCustomer({ credits: 100 });
    const [shared, exceeded] = [
      await harness.createConfirmedOrder(customer),
      await harness.createConfirmedOrder(customer),
    ];
    await replicateAll(harness);
    const restoreBackup = await backUpTable(harness);
    const repeated = { amount: 1, idempotencyKey: 'repeated' };
    await admin.call('refundOrder', shared.id, { amount: 2, note: 'lost', idempotencyKey: 'lost' });
    await admin.call('refundOrder', shared.id, repeated);
    await admin.call('failOrder', exceeded.id, {});
    await replicateAll(harness);

    await restoreBackup();
    await admin.call('refundOrder', shared.id, repeated);
    await admin.call('refundOrder', exceeded.id, { amount: 3 });
    expect((await runRestore(harness)).problems).toMatchObject([{ type: 'conflict', orderId: exceeded.id }]);
    expect(await admin.call('getOrder', shared.id)).toMatchObject({ status: 'PROCESSING', refunded: 3 });
    expect(await admin.call('getOrder', exceeded.id)).toMatchObject({ status: 'FAILED', refunded: 5 });
    expect((await readLedger(harness, customer.id)).map(({ note }) => note)).toContain('lost');
    expect((await runRestore(harness)).restored).toMatchObject({ ledgerEntries: 0, orders: 0 });
    expect(await customer.balance()).toBe(98);
    await expectAuditToPass(harness, customer.id);
  });

  it('charges once for an order that was confirmed again, and for credit that has expired meanwhile', async () => {
    const harness = await startDeployment();
    const { admin, clock } = harness;
    const customer = await harness.createCustomer({ credits: 100 });
    const accountId = customer.id;
    await admin.call('addCredits', accountId, {
      amount: 6,
      expiresAt: new Date(clock.now() + DAY_MS / 2).toISOString(),
    });
    const [paidWithGrant, confirmedAgain] = [
      await harness.createUploadedOrder(customer),
      await harness.createUploadedOrder(customer),
    ];
    await replicateAll(harness);
    const restoreBackup = await backUpTable(harness);
    for (const { id } of [paidWithGrant, confirmedAgain]) await customer.call('confirmOrder', id);
    await admin.call('failOrder', confirmedAgain.id, {});
    await replicateAll(harness);

    await restoreBackup();
    clock.advance(0.6 * DAY_MS);
    await customer.call('confirmOrder', confirmedAgain.id);
    expect((await runRestore(harness)).problems).toMatchObject([{ type: 'conflict', orderId: confirmedAgain.id }]);
    expect((await admin.call('getAccount', accountId)).balance).toBe(95);
    await admin.call('failOrder', confirmedAgain.id, {});
    expect((await admin.call('getAccount', accountId)).balance).toBe(100);
    await expectAuditToPass(harness, accountId);
  });

  it.each([true, false])(
    'follows a rebuilt journal (with a later segment in the old one: %s)',
    async (hasLaterSegment) => {
      const harness = await startDeployment();
      const { admin } = harness;
      const customer = await harness.createCustomer({ credits: 100 });
      const { id } = await harness.createConfirmedOrder(customer, undefined, { metadata: { a: 'PRIVATE' } });
      await completeJob(harness, id);
      await replicateAll(harness);
      const restoreBackup = await backUpTable(harness);
      if (hasLaterSegment) await admin.call('addCredits', customer.id, { amount: 1 });
      for (let rebuildCount = 0; rebuildCount < 2; rebuildCount++) {
        await replicateAll(harness);
        await admin.call('rebuildJournal');
        await replicateAll(harness);
        await admin.call('addCredits', customer.id, { amount: 50 });
      }
      await customer.call('deleteOrder', id);
      await replicateAll(harness);
      const balance = await customer.balance();

      // The second time, the journal that the first restore began is the latest.
      for (const amount of [0, 7]) {
        await restoreBackup();
        await admin.call('putAccount', 'written-meanwhile');
        await replicateAll(harness);
        await harness.advanceAndSweep(60);
        expect((await getJournalHealth(harness)).state).toBe('AWAITING_RESTORE');
        expect((await runRestore(harness)).problems).toEqual([]);
        expect(await customer.balance()).toBe(balance + amount);
        expect((await customer.try('getOrder', id)).status).toBe(404);
        await admin.call('addCredits', customer.id, { amount: 7 });
        await replicateAll(harness);
        expect(await readReplicaText(harness)).not.toContain('PRIVATE');
        expect(await verifyJournal(harness)).toEqual([]);
      }
    },
  );

  it('charges an earlier autoConfirm order only once it is asked to again', async () => {
    const harness = await startDeployment();
    const customer = await harness.createCustomer({ credits: 1 });
    const addCredits = () => harness.admin.call('addCredits', customer.id, { amount: 50 });
    const createOrder = () => harness.createUploadedOrder(customer, undefined, { autoConfirm: true });
    const [cancelled, kept] = [await createOrder(), await createOrder()];
    await replicateAll(harness);
    const restoreBackup = await backUpTable(harness);
    await customer.call('cancelOrder', cancelled.id);
    await customer.call('updateOrder', kept.id, { autoConfirm: false });
    await addCredits();
    await replicateAll(harness);

    await restoreBackup();
    await runRestore(harness);
    await addCredits();
    await harness.advanceAndSweep(600);
    expect(await customer.balance()).toBe(101);
    expect(await customer.call('getOrder', kept.id)).toMatchObject({ status: 'WAITING', autoConfirm: false });
    await customer.call('updateOrder', kept.id, { autoConfirm: true });
    const later = await createOrder();
    await replicateAll(harness);
    for (const { id } of [kept, later]) expect((await customer.call('getOrder', id)).status).toBe('PROCESSING');
    expect((await customer.call('getOrder', cancelled.id)).status).toBe('WAITING');
    await expectAuditToPass(harness, customer.id);
  });

  it('deletes and refunds a deleted order that was confirmed again', async () => {
    const harness = await startDeployment();
    const customer = await harness.createCustomer({ credits: 100 });
    const { id } = await harness.createUploadedOrder(customer, undefined, { metadata: { a: 'PRIVATE' } });
    await replicateAll(harness);
    const restoreBackup = await backUpTable(harness);
    await customer.call('confirmOrder', id);
    await completeJob(harness, id);
    await customer.call('deleteOrder', id);
    await replicateAll(harness);

    await restoreBackup();
    await customer.call('confirmOrder', id);
    await replicateAll(harness);
    expect((await runRestore(harness)).problems).toMatchObject([
      { type: 'conflict', problem: expect.stringContaining('was deleted') },
    ]);
    await replicateAll(harness);
    expect((await customer.try('getOrder', id)).status).toBe(404);
    expect(await readReplicaText(harness)).not.toContain('PRIVATE');
    expect(await customer.balance()).toBe(100);
    await expectAuditToPass(harness, customer.id);
  });
});
