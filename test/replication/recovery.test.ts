import { describe, expect, test } from 'vitest';
import { declareFile } from '../support/bytes.ts';
import { createAwsError } from '../support/faults.ts';
import {
  COPY_MODES,
  getFileKey,
  HOUR,
  isObjectWrite,
  isPrimaryCall,
  isProbe,
  isReplicaCall,
  useReplicationHarness,
} from './fixture.ts';

const storageFull = createAwsError('XMinioStorageFull', 507);
const internalError = createAwsError('InternalError', 500);
const SUSPENDED = { status: 'PENDING', attempts: 0, parked: true };

const fillReplica = (harness) => harness.injectError((call) => isReplicaCall(call) && isObjectWrite(call), storageFull);

describe('a full replica', () => {
  async function startWithStoredOrder() {
    const harness = await useReplicationHarness({ relay: true });
    const stored = await harness.uploadOrder();
    await harness.drainQueues();
    return { harness, cancelStored: () => harness.customer.call('cancelOrder', stored.id).then(harness.drainQueues) };
  }

  test('is purged while its breaker is open', async () => {
    const { harness, cancelStored } = await startWithStoredOrder();
    const freeSpace = fillReplica(harness);
    const order = await harness.uploadOrder();
    await harness.drainQueues();
    expect((await harness.getHealth()).breaker).toMatchObject({ state: 'OPEN', cause: { type: storageFull.name } });
    await cancelStored();
    expect(await harness.listKeys('replica')).toEqual([]);
    expect(await harness.getReplicationState(order)).toMatchObject(SUSPENDED);
    freeSpace();
    await harness.advanceAndSweep(60);
    expect(await harness.listStatuses(order)).toEqual(['REPLICATED']);
  });

  test.each([false, true])(
    'runs the purges that were suspended during an outage (format 1 rows: %s)',
    async (isFormat1) => {
      const { harness, cancelStored } = await startWithStoredOrder();
      const endOutage = harness.injectError(isReplicaCall, internalError);
      await cancelStored();
      await harness.advanceAndSweep(60);
      if (isFormat1) {
        const rows = await harness.scanRows();
        await harness.restoreRows(
          rows.map(({ allowsPurges: _, ...row }) =>
            row.task === 'purge' ? { ...row, dueAt: harness.clock.now() } : row,
          ),
        );
      }
      endOutage();
      fillReplica(harness);
      await harness.advanceAndSweep(60);
      expect((await harness.getHealth()).breaker.state).toBe('OPEN');
      expect(await harness.listKeys('replica')).toEqual([]);
    },
  );

  test('that accepts the probe does not count attempts against a file', async () => {
    const harness = await useReplicationHarness({ relay: true });
    const freeSpace = harness.injectError(
      (call) => isReplicaCall(call) && isObjectWrite(call) && !isProbe(call),
      storageFull,
    );
    const order = await harness.uploadOrder();
    await harness.drainQueues();
    await harness.advanceAndSweep(HOUR);
    expect(await harness.getReplicationState(order)).toMatchObject(SUSPENDED);
    expect(
      (await harness.recordCalls(() => harness.advanceAndSweep(60))).filter(({ from }) => from === 'replicate'),
    ).toEqual([]);
    freeSpace();
    await harness.advanceAndSweep(HOUR);
    expect(await harness.listStatuses(order)).toEqual(['REPLICATED']);
  });
});

describe.each(COPY_MODES)('an outage of the primary ($mode)', ({ relay }) => {
  test('counts no attempt and sends one probe per sweep', async () => {
    const harness = await useReplicationHarness({ relay });
    const order = await harness.createConfirmedOrder(harness.customer);
    const primaryCalls = [];
    harness.intercept((call, send) => {
      if (isPrimaryCall(call)) primaryCalls.push(call);
      return send();
    });
    const endOutage = harness.injectError(
      (call) => isPrimaryCall(call) || call.operation === 'CopyObject',
      internalError,
    );
    await harness.drainQueues();
    expect(await harness.getHealth()).toMatchObject({
      breaker: { state: 'CLOSED' },
      primaryBreaker: { state: 'OPEN' },
    });
    primaryCalls.length = 0;
    await harness.advanceAndSweep(10 * HOUR);
    expect(primaryCalls).toHaveLength(1);
    expect(await harness.getReplicationState(order)).toMatchObject(SUSPENDED);
    endOutage();
    await harness.advanceAndSweep(60);
    expect(await harness.getReplicationState(order)).toMatchObject({ status: 'REPLICATED', attempts: 1 });
    expect((await harness.getHealth()).primaryBreaker).toBeUndefined();
  });
});

test('during an outage of the primary, /downloads lists what the replica can serve', async () => {
  const harness = await useReplicationHarness();
  const files = ['replicated', 'stored', 'pending'].map((name) => declareFile(name, 'solid'));
  const order = await harness.customer.call('createOrder', { files });
  await harness.put(order.files[0].upload, 'solid');
  await harness.drainQueues();
  await harness.put(order.files[1].upload, 'solid');
  await harness.ingest();
  harness.injectError(isPrimaryCall, internalError);
  const { items } = await harness.customer.call('listDownloads', order.id);
  expect(items.map(({ name, source, error }) => [name, source ?? error])).toEqual([
    ['replicated', 'replica'],
    ['stored', 'unavailable'],
  ]);
  await harness.s3.deleteObject({ Bucket: 'replica', Key: getFileKey(order) });
  expect((await harness.customer.try('listDownloads', order.id)).body.code).toBe('unavailable');
});
