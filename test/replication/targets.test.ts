import { expect, test } from 'vitest';
import { getManifestKey } from '../../contract/object-keys.ts';
import { createAwsError } from '../support/faults.ts';
import {
  buildFileContents,
  DAY,
  getFileKey,
  isObjectWrite,
  isProbe,
  isReplicaCall,
  useReplicationHarness,
} from './fixture.ts';

/** Rewrites the table as format 1 left it: no list of targets, and no target on a file. */
async function downgradeRows(harness) {
  const rows = (await harness.scanRows()).filter(({ sk }) => sk !== 'TARGETS');
  await harness.restoreRows(
    rows.map(({ replicaTarget, ...row }) =>
      replicaTarget ? { ...row, statusPk: row.statusPk.replace(`#${replicaTarget}`, '') } : row,
    ),
  );
}

const countListed = async (harness, status: string) =>
  (await harness.admin.call('listReplication', { status })).items.length;

test('after a change of replica, files read PENDING, and are copied again with their manifest', async () => {
  const harness = await useReplicationHarness();
  const listEvents = await harness.subscribeToEvent('order.replicated');
  const order = await harness.createReplicatedOrder(buildFileContents(3));
  await harness.changeReplica('second');
  expect(await harness.listStatuses(order)).toEqual(Array(3).fill('PENDING'));
  expect([await countListed(harness, 'PENDING'), await countListed(harness, 'REPLICATED')]).toEqual([3, 0]);
  expect(await harness.verifyFiles()).toEqual(Array(3).fill('ok pending pending'));
  expect(await harness.getHealth()).toMatchObject({
    backlog: 3,
    formerReplicas: [{ bucket: 'replica', remainingFiles: 3 }],
  });

  await harness.advanceAndSweep(60);
  expect(await harness.verifyFiles()).toEqual(Array(3).fill('ok ok ok'));
  expect(await harness.listKeys('second', 'manifests/')).toEqual([getManifestKey(order.id, 'inputs')]);
  expect(await harness.getHealth()).toMatchObject({
    backlog: 0,
    formerReplicas: [{ bucket: 'replica', remainingFiles: 0 }],
  });
  expect(await harness.listKeys('replica')).toHaveLength(3);
  expect(await listEvents()).toHaveLength(1);

  await harness.advanceAndSweep(30 * DAY);
  expect((await harness.getHealth()).formerReplicas).toBeUndefined();
});

test('a replica change before the first sweep is detected, and FAILED files are retried', async () => {
  const harness = await useReplicationHarness({ settings: { replication: { maxAttempts: 1 } } });
  const order = await harness.uploadOrder(buildFileContents(2));
  harness.injectError(
    (call) => isReplicaCall(call) && call.input.Key === getFileKey(order),
    createAwsError('AccessDenied', 403),
  );
  await harness.drainQueues();
  expect(await harness.listStatuses(order)).toEqual(['FAILED', 'REPLICATED']);
  harness.takeErrors();
  await harness.changeReplica('second');
  await harness.advanceAndSweep(60);
  expect(await harness.listKeys('second')).toHaveLength(2);
});

test('changing back finds the old copies, even of a file that the primary has lost', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.createReplicatedOrder();
  await harness.s3.deleteObject({ Bucket: 'primary', Key: getFileKey(order) });
  await harness.changeReplica('second');
  await harness.advanceAndSweep(60);
  expect(await harness.listStatuses(order)).toEqual(['RETRYING']);
  await harness.changeReplica('replica');
  expect((await harness.downloadFile(order)).source).toBe('replica');
  expect((await harness.getHealth()).formerReplicas).toMatchObject([{ bucket: 'second' }]);
});

test('objects that were moved to the new replica beforehand are read, and only wrong ones replaced', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.createReplicatedOrder(buildFileContents(2));
  await harness.changeReplica('second');
  await harness.s3.putObject({ Bucket: 'second', Key: getFileKey(order, 0), Body: 'solid 0' });
  await harness.s3.putObject({ Bucket: 'second', Key: getFileKey(order, 1), Body: 'SOLID 1' });
  const writtenKeys = (await harness.recordCalls(() => harness.advanceAndSweep(60)))
    .filter(isObjectWrite)
    .map(({ input }) => input.Key);
  expect(writtenKeys.toSorted()).toEqual([getManifestKey(order.id, 'inputs'), getFileKey(order, 1)]);
  expect(await harness.verifyFiles()).toEqual(['ok ok ok', 'ok ok ok']);
});

test('a repair that runs before the sweep also writes the manifest', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.createReplicatedOrder();
  await harness.changeReplica('second');
  await harness.requestRepair(order, 'replica');
  await harness.drainQueues();
  expect(await harness.verifyFiles()).toEqual(['ok ok ok']);
});

test('so does a repair that fails', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.createReplicatedOrder();
  await harness.s3.putObject({ Bucket: 'primary', Key: getFileKey(order), Body: 'other' });
  await harness.changeReplica('second');
  await harness.requestRepair(order, 'replica');
  await harness.drainQueues();
  harness.takeErrors();
  expect(await harness.listStatuses(order)).toEqual(['FAILED']);
  expect(await harness.verifyFiles()).toEqual(['changed pending ok']);
});

test('format 1 rows stay REPLICATED with no new copy', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.createReplicatedOrder(buildFileContents(3));
  await downgradeRows(harness);
  expect(await countListed(harness, 'REPLICATED')).toBe(3);
  expect((await harness.recordCalls(() => harness.advanceAndSweep(60))).filter(isObjectWrite)).toEqual([]);
  expect(await harness.listStatuses(order)).toEqual(Array(3).fill('REPLICATED'));
  const { backlog, formerReplicas } = await harness.getHealth();
  expect([backlog, formerReplicas]).toEqual([0, undefined]);
  const replicaCalls = (await harness.recordCalls(() => harness.advanceAndSweep(60))).filter(isReplicaCall);
  expect(replicaCalls.filter(({ input }) => !input.Key?.startsWith('journal/'))).toEqual([]);
});

test('format 1 rows are copied again if the upgrade also changes the replica', async () => {
  const harness = await useReplicationHarness();
  await harness.createReplicatedOrder();
  await downgradeRows(harness);
  await harness.changeReplica('second');
  await harness.advanceAndSweep(60);
  expect(await harness.verifyFiles()).toEqual(['ok ok ok']);
});

test('deployments that share a replica bucket write different probe keys', async () => {
  async function getProbePrefix(bucket: string) {
    const harness = await useReplicationHarness({ env: { TOLLGATE_BUCKET: bucket } });
    await harness.table.put({ TableName: harness.names.table, Item: { pk: 'REPLICA', sk: 'BREAKER', since: 0 } });
    const [probe] = (await harness.recordCalls(() => harness.runSweepAfter(60))).filter(isProbe);
    return probe.input.Key.replace(/\d$/, '');
  }
  expect(await getProbePrefix('first')).not.toBe(await getProbePrefix('second'));
});
