import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { afterEach, describe, expect, test } from 'vitest';
import type { Order } from '../../../client/node/index.ts';
import { getManifestKey, getObjectKey } from '../../../contract/object-keys.ts';
import { rowKeys } from '../../../contract/table.ts';
import { backend } from '../../support/servers.ts';
import { runCliIn } from '../run-cli.ts';
import { useOperatorHarness, waitUntil } from './fixture.ts';

const harness = useOperatorHarness({ replication: { maxAttempts: 1 }, sweepSeconds: 1 });
const { runCli, runCliJson } = harness;
/** Only the S3 emulator allows on-disk corruption and simulated outages. */
const embeddedTest = test.runIf(backend === 'embedded');

const getBucket = (store: string) => (store === 'primary' ? harness.stack.aws.bucket : harness.stack.aws.replicaBucket);
const locateFile = (store: string, order: Order, index = 0) => ({
  Bucket: getBucket(store),
  Key: getObjectKey(order.id, order.files[index].id),
});
const locateManifest = (orderId: string) => ({ Bucket: getBucket('replica'), Key: getManifestKey(orderId, 'inputs') });
const readObject = async (object: { Bucket: string; Key: string }) =>
  (await harness.s3.getObject(object)).Body.transformToString();
const submitReplicated = async (texts: [string, string][]) =>
  harness.waitForReplication(await harness.submitOrder(texts));

const updateFileRow = (order: Order, index: number, UpdateExpression: string) =>
  harness.db.update({
    TableName: harness.stack.aws.table,
    Key: rowKeys.file(order.id, order.files[index].id),
    UpdateExpression,
  });

async function editManifest({ id }: Order, edit: (index: number) => object) {
  const manifest = JSON.parse(await readObject(locateManifest(id)));
  const files = manifest.files.map((file, index) => ({ ...file, ...edit(index) }));
  await harness.s3.putObject({ ...locateManifest(id), Body: JSON.stringify({ ...manifest, files }) });
  return manifest;
}

function readFiles(directory: string) {
  const entries = readdirSync(directory, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [relative(directory, path), readFileSync(path, 'utf8')]));
}

/** Changes an object's bytes on disk, and leaves its size, ETag and checksum as they were. */
async function corruptOnDisk(object: { Bucket: string; Key: string }) {
  const text = await readObject(object);
  const directory = join(harness.stack.dataDir, 's3', 'blobs');
  for (const [name] of Object.entries(readFiles(directory)).filter(([, content]) => content === text)) {
    // Copies are hard links, so the file is replaced and not edited.
    rmSync(join(directory, name));
    writeFileSync(join(directory, name), text.toUpperCase());
    if ((await readObject(object)) !== text) return;
    writeFileSync(join(directory, name), text);
  }
  throw new Error('The object was not found on disk.');
}

afterEach(async () => {
  for await (const { id, status } of harness.admin.paginate('listOrders')) {
    if (status === 'PROCESSING') await harness.admin.failOrder(id);
    await harness.admin.deleteOrder(id);
  }
  await waitUntil(async () =>
    expect((await harness.s3.listObjectsV2({ Bucket: getBucket('replica'), Prefix: 'manifests/' })).KeyCount).toBe(0),
  );
});

describe('verify', () => {
  test('restores every file of an emptied primary, across pages', async () => {
    const texts = Array.from({ length: 103 }, (_, index): [string, string] => [`${index}.txt`, 'x'.repeat(index)]);
    const order = await submitReplicated(texts);
    await Promise.all(texts.map((_, index) => harness.s3.deleteObject(locateFile('primary', order, index))));

    const result = await runCli(['verify']);
    expect(result.code).toBe(6);
    expect(result.stdout).toMatch(/primary missing.*and 3 more.*Checked 103 files: 103 differences/s);
    expect(await runCliJson(['verify', '--repair'])).toMatchObject({ checked: 103, mended: 103, differences: [] });
    const restored = await Promise.all(texts.map((_, index) => readObject(locateFile('primary', order, index))));
    expect(restored).toEqual(texts.map(([, text]) => text));
  });

  test('repairs an overwritten copy and a missing manifest, and reports a file that neither store has', async () => {
    const order = await submitReplicated([
      ['a', 'first'],
      ['b', 'second'],
    ]);
    await harness.s3.putObject({ ...locateFile('replica', order), Body: 'FIRST' });
    for (const object of [locateManifest(order.id), locateFile('primary', order, 1), locateFile('replica', order, 1)])
      await harness.s3.deleteObject(object);
    // A manifest is reported as missing only after a grace period that starts at `confirmedAt`.
    const backdate = { UpdateExpression: 'ADD confirmedAt :ms', ExpressionAttributeValues: { ':ms': -60_000 } };
    await harness.db.update({ TableName: harness.stack.aws.table, Key: rowKeys.order(order.id), ...backdate });
    await waitUntil(async () => expect((await harness.admin.verifyReplication()).items[0].manifest).toBe('missing'));

    expect(await runCliJson(['verify', '--repair'], 6)).toMatchObject({
      mended: 1,
      differences: [
        {
          name: 'b',
          primary: 'missing',
          replica: 'missing',
          unmended: expect.stringContaining('No store has an object of 6 bytes'),
        },
      ],
    });
    expect(await readObject(locateFile('replica', order))).toBe('first');
    expect(JSON.parse(await readObject(locateManifest(order.id))).files).toHaveLength(2);
  });

  embeddedTest('--deep detects silent corruption, and --repair copies only from a verified source', async () => {
    const order = await submitReplicated([
      ['replica', 'one'],
      ['primary', 'two'],
      ['both', 'three'],
    ]);
    const unchecked = await submitReplicated([['unchecked', 'four']]);
    await updateFileRow(unchecked, 0, 'REMOVE crc32');
    for (const object of [
      locateFile('replica', order),
      locateFile('primary', order, 1),
      locateFile('primary', order, 2),
      locateFile('primary', unchecked),
    ])
      await corruptOnDisk(object);
    await harness.s3.putObject({ ...locateFile('replica', order, 2), Body: 'thre' });

    const shallow = await runCliJson(['verify'], 6);
    expect(shallow.differences).toMatchObject([{ name: 'both', primary: 'ok', replica: 'changed' }]);
    const report = await runCliJson(['verify', '--deep'], 6);
    expect(report.differences.sort((a, b) => a.name.localeCompare(b.name))).toMatchObject([
      { name: 'both', primary: 'corrupt', replica: 'changed' },
      { name: 'primary', primary: 'corrupt', replica: 'ok' },
      { name: 'replica', primary: 'ok', replica: 'corrupt' },
      { name: 'unchecked', primary: 'disputed', replica: 'disputed' },
    ]);
    expect(JSON.stringify(report)).not.toContain('Signature');

    // The server resolves the disputed file with the checksum that the store recorded at upload.
    expect(await runCliJson(['verify', '--deep', '--repair'], 6)).toMatchObject({
      mended: 3,
      differences: [{ name: 'both' }],
    });
    const objects = [
      locateFile('replica', order),
      locateFile('primary', order, 1),
      locateFile('replica', order, 2),
      locateFile('replica', unchecked),
      locateFile('primary', unchecked),
    ];
    expect(await Promise.all(objects.map(readObject))).toEqual(['one', 'two', 'thre', 'four', 'four']);
  });

  embeddedTest('--deep detects and repairs corruption when only a CRC-64/NVME is known', async () => {
    const order = await submitReplicated([['scan', 'crc64']]);
    await harness.db.update({
      TableName: harness.stack.aws.table,
      Key: rowKeys.file(order.id, order.files[0].id),
      UpdateExpression: 'SET crc64nvme = :crc REMOVE crc32',
      ExpressionAttributeValues: { ':crc': '10d3d84bf147c7c0' },
    });
    await editManifest(order, () => ({ crc32: undefined, crc64nvme: '10d3d84bf147c7c0' }));
    await corruptOnDisk(locateFile('primary', order));
    expect((await runCliJson(['verify', '--deep'], 6)).differences).toMatchObject([
      { primary: 'corrupt', replica: 'ok' },
    ]);
    expect(await runCliJson(['verify', '--deep', '--repair'])).toMatchObject({ mended: 1 });
    expect(await readObject(locateFile('primary', order))).toBe('crc64');
  });

  test.each([
    ['HTTP 500', 'unreadable', { status: 500 }, 0],
    ['a truncated body', 'unreadable', 'cut-response', 0],
    ['HTTP 503', 'unreachable', { status: 503 }, 5],
  ])('--deep reports a copy whose GET fails with %s as %s', async (_, replica, fault, repairExitCode) => {
    await submitReplicated([['scan', 'solid']]);
    const { proxy, env } = await harness.startProxy();
    const isRepairRequested = () => proxy.filterRequests('repairReplication').length > 0;
    proxy.rules.push(({ path }) =>
      path.startsWith(`/${getBucket('replica')}/`) && !isRepairRequested() ? fault : undefined,
    );
    expect((await runCliJson(['verify', '--deep'], repairExitCode || 6, env)).differences).toMatchObject([
      { primary: 'ok', replica },
    ]);
    await runCliJson(['verify', '--deep', '--repair'], repairExitCode, env);
    expect(isRepairRequested()).toBe(replica === 'unreadable');
  });

  test('an unverified copy is a difference until --deep hashes it or --repair submits it', async () => {
    await submitReplicated([['scan', 'solid']]);
    const { proxy, env } = await harness.startProxy();
    const [file] = (await harness.admin.verifyReplication({ urls: true })).items;
    function verifyUnverifiedCopy(flags: string[], exitCode: number, fields = {}) {
      const body = JSON.stringify({ items: [{ ...file, replica: 'unverified', ...fields }] });
      proxy.fail('verifyReplication', { status: 200, body });
      return runCliJson(['verify', ...flags], exitCode, env);
    }
    expect(await verifyUnverifiedCopy([], 6)).toMatchObject({ differences: [{ replica: 'unverified' }] });
    expect(await verifyUnverifiedCopy(['--deep'], 0)).toMatchObject({ hashedBytes: 10 });
    expect(await verifyUnverifiedCopy(['--deep'], 6, { crc32: '00000000' })).toMatchObject({
      differences: [{ replica: 'corrupt' }],
    });
    expect(await verifyUnverifiedCopy(['--deep'], 6, { crc32: undefined })).toMatchObject({
      differences: [{ replica: 'unverified' }],
    });
    expect(await verifyUnverifiedCopy(['--repair'], 0)).toMatchObject({ mended: 1 });
  });

  test('finds and rewrites a truncated manifest', async () => {
    const order = await submitReplicated([['scan', 'solid']]);
    const manifestJson = await readObject(locateManifest(order.id));
    await harness.s3.putObject({ ...locateManifest(order.id), Body: manifestJson.slice(0, 20) });
    expect((await runCliJson(['verify'], 6)).differences).toMatchObject([{ manifest: 'changed' }]);
    expect(await runCliJson(['verify', '--repair'])).toMatchObject({ mended: 1 });
    expect(JSON.parse(await readObject(locateManifest(order.id))).files).toMatchObject([{ name: 'scan' }]);
  });

  embeddedTest('reports an outage and a FAILED copy with their causes, and retries the copy', async () => {
    await harness.setReplicaState('down');
    const order = await harness.submitOrder([
      ['scan.stl', 'solid'],
      ['photo.jpg', 'photo'],
    ]);
    await waitUntil(async () =>
      expect((await harness.admin.getOrder(order.id)).files.map((file) => file.replication.parked)).toEqual([
        true,
        true,
      ]),
    );
    expect((await runCli(['replication', 'status'])).stdout).toMatch(/backlog +2\n.*OPEN since .*\ncause +\w+: /s);
    expect((await runCli(['verify'])).code).toBe(5);
    // A missing source is a per-file error, so it consumes the only attempt.
    for (const index of [0, 1]) await harness.s3.deleteObject(locateFile('primary', order, index));
    await harness.setReplicaState('up');
    await waitUntil(async () => expect((await harness.admin.getReplicationHealth()).failed).toBe(2));
    for (const [index, Body] of ['solid', 'photo'].entries())
      await harness.s3.putObject({ ...locateFile('primary', order, index), Body });

    expect((await runCli(['replication', 'status'])).stdout).toMatch(
      /failed +2\n.*FAILED .* NoSuchKey: .* scan\.stl\n/s,
    );
    expect(await runCliJson(['replication', 'list', '--status', 'failed'])).toHaveLength(2);
    expect(await runCli(['verify'])).toMatchObject({ code: 6, stdout: expect.stringContaining('copy FAILED') });
    expect((await runCli(['replication', 'retry'])).code).toBe(2);
    expect(await runCliJson(['replication', 'retry', order.id, order.files[0].id])).toEqual({
      retried: 1,
      more: false,
    });
    expect(await runCliJson(['verify', '--repair'])).toMatchObject({ mended: 1 });
    await harness.waitForReplication(order);
    expect(await runCliJson(['replication', 'retry', '--all'])).toEqual({ retried: 0, more: false });
  });
});

describe('recover', () => {
  const readInputs = (directory: string, order: Order) =>
    readFiles(join(harness.directory, directory, order.id, 'inputs'));

  test('numbers duplicate names, overwrites nothing, reports missing objects and resumes', async () => {
    const order = await submitReplicated([
      ['scan.stl', 'one'],
      ['scan.stl', 'two'],
      ['상악/모델.stl', ''],
      ['late', 'late'],
    ]);
    const unchecked = await submitReplicated([['same', 'ours']]);
    await editManifest(unchecked, () => ({ crc32: undefined }));
    const waiting = await harness.waitForReplication(await harness.submitOrder([['w', 'w']], { confirm: false }));
    await harness.s3.deleteObject(locateFile('replica', order, 3));
    mkdirSync(join(harness.directory, 'all', unchecked.id, 'inputs'), { recursive: true });
    writeFileSync(join(harness.directory, 'all', unchecked.id, 'inputs', 'same'), 'mine');

    expect(await runCliJson(['recover', 'all'], 6)).toMatchObject({
      problems: [{ orderId: order.id, name: 'late', problem: expect.stringContaining('is missing from the replica') }],
      withoutManifest: [waiting.id],
    });
    await harness.s3.putObject({ ...locateFile('replica', order, 3), Body: 'late' });
    expect(await runCli(['recover', 'all'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('1 file (4 B); 4 already present'),
    });
    expect(readInputs('all', order)).toEqual({
      'scan.stl': 'one',
      'scan (2).stl': 'two',
      '상악/모델.stl': '',
      late: 'late',
    });
    expect(readInputs('all', unchecked)).toEqual({ same: 'mine', 'same (2)': 'ours' });
  });

  test('confines unsafe names to the directory, and rejects corrupt objects and invalid manifests', async () => {
    const names = ['../../../escaped', join(harness.directory, 'absolute'), 'link/through', 'a\u001b[2J\nb', 'damaged'];
    const order = await submitReplicated(names.map((_, index) => [`${index}`, `text ${index}`]));
    const other = await submitReplicated([['other', 'other']]);
    const manifest = await editManifest(order, (index) => ({ name: names[index] }));
    await harness.s3.putObject({
      ...locateManifest(other.id),
      Body: JSON.stringify({ ...manifest, orderId: other.id }),
    });
    const invalidManifests = { ord_torn: '{"format":1,', ord_up: JSON.stringify({ ...manifest, orderId: '..' }) };
    for (const [id, Body] of Object.entries(invalidManifests))
      await harness.s3.putObject({ ...locateManifest(id), Body });
    await harness.s3.putObject({ ...locateFile('replica', order, 4), Body: 'TEXT 4' });
    const inputs = join(harness.directory, 'hostile', order.id, 'inputs');
    mkdirSync(inputs, { recursive: true });
    symlinkSync(harness.directory, join(inputs, 'link'));

    const report = await runCliJson(['recover', 'hostile'], 6);
    for (const id of Object.keys(invalidManifests)) await harness.s3.deleteObject(locateManifest(id));
    rmSync(join(inputs, 'link'));
    expect(Object.fromEntries(report.problems.map(({ name, problem }) => [name, problem]))).toEqual({
      damaged: expect.stringContaining('crc32 mismatch'),
      [locateManifest(other.id).Key]: expect.stringContaining('has the key of another object'),
      [locateManifest('ord_torn').Key]: expect.stringContaining('JSON'),
      [locateManifest('ord_up').Key]: expect.stringContaining('orderId'),
    });
    expect(Object.values(readFiles(inputs)).sort()).toEqual(['text 0', 'text 1', 'text 2', 'text 3']);
    expect(['escaped', 'absolute', 'through'].filter((name) => existsSync(join(harness.directory, name)))).toEqual([]);
  });

  test('reads one order of a named bucket, with its results, using either kind of keys', async () => {
    const [order] = await Promise.all([submitReplicated([['in', 'in']]), submitReplicated([['other', 'other']])]);
    await harness.admin.uploadResults(order.id, { files: [{ name: 'out', data: Buffer.from('out') }] });
    const { results } = await harness.admin.completeOrder(order.id);
    const { replicaBucket: Bucket, s3, accessKeyId, secretAccessKey } = harness.stack.aws;
    for (const Key of [getManifestKey(order.id, 'results'), getObjectKey(order.id, results[0].id)]) {
      await waitUntil(() => harness.s3.headObject({ Bucket, Key }));
    }
    const args = ['recover', 'one', '--bucket', Bucket, '--endpoint', s3, '--order', order.id];
    const buildKeyEnv = (prefix: string, secret = secretAccessKey) => ({
      [`${prefix}_ACCESS_KEY_ID`]: accessKeyId,
      [`${prefix}_SECRET_ACCESS_KEY`]: secret,
    });

    expect(await runCliIn(harness.directory, args, buildKeyEnv('AWS', 'wrong'))).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('TOLLGATE_REPLICA_'),
    });
    await runCliJson(args, 0, { ...buildKeyEnv('AWS', 'wrong'), ...buildKeyEnv('TOLLGATE_REPLICA') });
    expect(await runCliJson(args, 0, buildKeyEnv('AWS'))).toMatchObject({ fetchedBytes: 0 });
    expect(readFiles(join(harness.directory, 'one'))).toEqual({
      [`${order.id}/inputs/in`]: 'in',
      [`${order.id}/results/out`]: 'out',
    });
    expect((await runCli(['recover', 'one'], { TOLLGATE_URL: harness.stack.url })).code).toBe(2);
  });
});
