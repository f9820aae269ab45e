import { randomBytes, randomUUID } from 'node:crypto';
import { S3 } from '@aws-sdk/client-s3';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { MiB } from '../../contract/limits.ts';
import { createAwsError } from '../support/faults.ts';
import { createTestClock } from '../support/harness.ts';
import { credentials, hasProgram, region, startMinio } from '../support/servers.ts';
import { getFileKey, HOUR, useReplicationHarness } from './fixture.ts';
import { startReplicaProxy } from './replica-proxy.ts';

const CONTENTS = {
  'empty.txt': Buffer.alloc(0),
  'small.stl': randomBytes(999),
  'large.stl': randomBytes(16 * MiB + 1),
};
const ALL_VERIFIED = Array(3).fill('ok ok ok');

describe.skipIf(!hasProgram('minio') && !process.env.TOLLGATE_TEST_EVERYTHING)(
  'with a versioned MinIO as the replica',
  () => {
    let minio: Awaited<ReturnType<typeof startMinio>>;
    beforeAll(async () => {
      minio = await startMinio();
      return minio.close;
    });

    async function useMinio(env = {}) {
      const s3 = new S3({ endpoint: minio.url, region, credentials: { ...credentials }, forcePathStyle: true });
      const Bucket = randomUUID();
      await s3.createBucket({ Bucket });
      await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: 'Enabled' } });
      const proxy = await startReplicaProxy(minio.url);
      onTestFinished(proxy.close);
      // MinIO validates presigned URLs against the system time.
      const clock = createTestClock();
      clock.advance(Date.now() - clock.now());
      const harness = await useReplicationHarness({
        clock,
        env,
        settings: { replica: { endpoint: proxy.url, bucket: Bucket } },
      });
      return { harness, proxy, s3, Bucket };
    }

    async function expectServed(harness, order, prefer: string) {
      for (const [index, expected] of Object.values(CONTENTS).entries()) {
        const { source, bytes } = await harness.downloadFile(order, { prefer }, index);
        expect([source, bytes.equals(expected)]).toEqual([prefer, true]);
      }
    }

    test('an outage longer than the whole retry schedule fails nothing', async () => {
      const { harness, proxy } = await useMinio();
      proxy.isDisconnected = true;
      const order = await harness.createReplicatedOrder(CONTENTS);
      for (let hours = 0; hours < 10; hours += 2) await harness.advanceAndSweep(2 * HOUR);
      expect(await harness.listReplicationStates(order)).toMatchObject(
        Array(3).fill({ status: 'PENDING', attempts: 0, parked: true }),
      );
      expect((await harness.getHealth()).breaker).toMatchObject({ state: 'OPEN', cause: { type: 'ECONNRESET' } });
      proxy.isDisconnected = false;
      await harness.advanceAndSweep(60);
      expect(await harness.listReplicationStates(order)).toMatchObject(
        Array(3).fill({ status: 'REPLICATED', attempts: 1 }),
      );
      expect(await harness.verifyFiles()).toEqual(ALL_VERIFIED);
    });

    test("invalid credentials are reported as the breaker's cause", async () => {
      const { harness } = await useMinio({ TOLLGATE_REPLICA_ACCESS_KEY_ID: 'mistyped' });
      await harness.createReplicatedOrder();
      expect((await harness.getHealth()).breaker).toMatchObject({
        state: 'OPEN',
        cause: { type: 'InvalidAccessKeyId' },
      });
    });

    test('an emptied primary is fully restored despite a temporary disconnection', async () => {
      const { harness, proxy } = await useMinio();
      const order = await harness.createReplicatedOrder(CONTENTS);
      for (const Key of await harness.listKeys('primary')) await harness.s3.deleteObject({ Bucket: 'primary', Key });
      expect(await harness.verifyFiles()).toEqual(Array(3).fill('missing ok ok'));
      await expectServed(harness, order, 'replica');
      await harness.requestRepair(order, 'primary');
      proxy.isDisconnected = true;
      await harness.drainQueues();
      // The repair chooses its direction only after it has read both stores.
      const states = await harness.listReplicationStates(order);
      expect(states.map(({ attempts, parked, restoring }) => [attempts, parked, restoring])).toEqual(
        Array(3).fill([0, true, undefined]),
      );
      proxy.isDisconnected = false;
      await harness.advanceAndSweep(60);
      expect(await harness.verifyFiles()).toEqual(ALL_VERIFIED);
      await expectServed(harness, order, 'primary');
    });

    test('a corrupted object is found, never served, and repaired', async () => {
      const { harness, s3, Bucket } = await useMinio();
      const order = await harness.createReplicatedOrder(CONTENTS);
      await s3.putObject({ Bucket, Key: getFileKey(order, 1), Body: randomBytes(999) });
      expect(await harness.verifyFiles()).toEqual(['ok ok ok', 'ok changed ok', 'ok ok ok']);
      expect((await harness.downloadFile(order, { prefer: 'replica' }, 1)).source).toBe('primary');
      await harness.requestRepair({ ...order, files: [order.files[1]] }, 'replica');
      await harness.drainQueues();
      expect(await harness.verifyFiles()).toEqual(ALL_VERIFIED);
      await expectServed(harness, order, 'replica');
    });

    test('DELETE during an outage erases every version, marker and open upload', async () => {
      const { harness, proxy, s3, Bucket } = await useMinio();
      harness.injectError(({ input }) => input.PartNumber === 3, createAwsError('AccessDenied', 403));
      const order = await harness.createReplicatedOrder(CONTENTS);
      await s3.putObject({ Bucket, Key: getFileKey(order, 0), Body: 'another version' });
      await s3.deleteObject({ Bucket, Key: getFileKey(order, 1) });
      async function findRemainingEntries() {
        const { Versions = [], DeleteMarkers = [] } = await s3.listObjectVersions({ Bucket });
        const { Uploads = [] } = await s3.listMultipartUploads({ Bucket, Prefix: getFileKey(order, 2) });
        return [Versions, DeleteMarkers, Uploads].map((list) => list.some(({ Key }) => Key.includes(order.id)));
      }
      proxy.isDisconnected = true;
      await harness.admin.call('completeOrder', order.id, {});
      await harness.customer.call('deleteOrder', order.id);
      await harness.drainQueues();
      expect(await harness.listKeys('primary')).toEqual([]);
      expect(await findRemainingEntries()).toEqual([true, true, true]);
      proxy.isDisconnected = false;
      await harness.advanceAndSweep(60);
      expect(await findRemainingEntries()).toEqual([false, false, false]);
    });
  },
);
