import { afterEach, expect, test } from 'vitest';
import { rowKeys } from '../../../contract/table.ts';
import { backend } from '../../support/servers.ts';
import { useOperatorHarness, waitUntil } from './fixture.ts';

const ORIGIN = 'https://shop.example';
const slots = { upper: { extensions: ['stl'] }, photo: {}, extra: { required: false } };
const harness = useOperatorHarness({
  corsOrigins: [ORIGIN],
  sweepSeconds: 3600,
  kinds: {
    scan: { price: 3, maxBytes: 100, contentTypes: ['image/*'], slots },
    plain: { price: 1, extensions: ['txt'] },
  },
});
/** MinIO allows every origin, and cannot simulate an outage. */
const embeddedTest = test.runIf(backend === 'embedded');

const getFailedChecks = async (args: string[], env = {}) =>
  (await harness.runCliJson(['doctor', ...args], 1, env)).filter(({ status }) => status === 'failed');

afterEach(async () => {
  expect((await harness.admin.listOrders()).items).toEqual([]);
  expect((await harness.admin.listAccounts()).items.filter((account) => account.privileged)).toEqual([]);
});

test('passes on a healthy stack, with a kind that has slots and rules', async () => {
  const { code, stdout } = await harness.runCli(['doctor', '--origin', `${ORIGIN}/upload`]);
  expect(code, stdout).toBe(0);
  expect(stdout.match(/^ok /gm)).toHaveLength(12);
  expect(stdout).toMatch(/kind scan.*uploaded 2 files.*PROCESSING, charged 0/s);
  for (const Bucket of [harness.stack.aws.bucket, harness.stack.aws.replicaBucket]) {
    expect((await harness.s3.listObjectsV2({ Bucket, Prefix: 'orders/' })).KeyCount).toBe(0);
  }
});

embeddedTest('reports an origin that the API and the bucket reject', async () => {
  const advice = expect.stringContaining('"https://other.example" to the setting corsOrigins');
  expect(await getFailedChecks(['--origin', 'https://other.example', '--kind', 'plain'])).toMatchObject([
    { name: 'api-cors', advice },
    { name: 'bucket-cors', advice },
  ]);
});

test('reports a key that is not an admin key, and a sweep that has stopped', async () => {
  const customerEnv = { TOLLGATE_URL: harness.stack.url, TOLLGATE_KEY: harness.stack.demoKey };
  expect(await getFailedChecks([], customerEnv)).toMatchObject([{ name: 'key' }]);

  const history = { TableName: harness.stack.aws.table, Key: rowKeys.replica('HISTORY') };
  const { Item } = await harness.db.get(history);
  const samples = [12, 11, 10].map((minutes) => [Date.now() - minutes * 60_000, 0, 0, 0]);
  await harness.db.put({ ...history, Item: { ...Item, samples } });
  const failures = await getFailedChecks(['--wait', '1', '--kind', 'none']);
  await harness.db.put({ ...history, Item });
  expect(failures).toMatchObject([
    { name: 'sweep', detail: expect.stringMatching(/last ran 6\d\d s ago/) },
    { name: 'order', advice: expect.stringContaining('scan, plain') },
  ]);
});

embeddedTest('reports a replica outage, and still confirms and cleans up', async () => {
  await harness.setReplicaState('down');
  expect(await getFailedChecks([])).toMatchObject([
    { name: 'replica', detail: expect.stringMatching(/failed\. \w+: /) },
  ]);
  await waitUntil(async () =>
    expect((await harness.s3.listObjectsV2({ Bucket: harness.stack.aws.bucket })).KeyCount).toBe(0),
  );
});
