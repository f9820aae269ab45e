import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { generateBytes, PART_BYTES, POLL_OPTIONS, useStack } from '../client/fixture.ts';
import { hashSha256 } from '../support/bytes.ts';
import { buildStoreError } from '../support/fault-proxy.ts';
import { runCli, spawnCli } from './upload-command.ts';

const harness = useStack();
const runDownload = (orderId: string, ...args: string[]) =>
  runCli(harness, ['download', orderId, '--out', 'out', ...args]);

async function submitOrder(...files: [name: string, content: string | Uint8Array][]) {
  return (await harness.createClient().submit({ files: files.map(([name, content]) => new File([content], name)) })).id;
}

function readSavedFiles(encode = String) {
  const root = join(harness.directory, 'out');
  const names = readdirSync(root, { recursive: true }).filter((name) => statSync(join(root, name)).isFile());
  return Object.fromEntries(names.map((name) => [name, encode(readFileSync(join(root, name)))]));
}

test('saves each file under its name, overwrites nothing, and fetches nothing twice', async () => {
  const longName = `${'x'.repeat(251)}.stl`;
  const uniqueFiles = { '상악 모델.stl': 'a', 'a + b%20.stl': 'b', 'day 1/c.jpg': '', [longName]: 'd' };
  const id = await submitOrder(
    ...Object.entries(uniqueFiles),
    ['scan.stl', 'one'],
    ['scan.stl', 'two'],
    ['notes', 'new'],
  );
  harness.writeFile('out/notes', 'old');
  const expected = { ...uniqueFiles, 'scan.stl': 'one', 'scan (2).stl': 'two', notes: 'old', 'notes (2)': 'new' };
  expect((await runDownload(id)).code).toBe(0);
  expect(readSavedFiles()).toEqual(expected);

  harness.proxy.reset();
  const { stdout } = await runDownload(id, '--json');
  expect([readSavedFiles(), harness.proxy.filterRequests('GET')]).toEqual([expected, []]);
  expect(JSON.parse(stdout).at(-1)).toMatchObject({ name: 'notes', path: expect.stringMatching(/out.notes \(2\)$/) });
});

test('downloads a large file in ranges, retrying a truncated response and an expired URL', async () => {
  const data = generateBytes(2 * PART_BYTES + 1000);
  const id = await submitOrder(['big.bin', data]);
  harness.proxy.fail('GET', 'cut-response');
  harness.proxy.fail('GET', buildStoreError(403, 'AccessDenied'));
  expect((await runDownload(id)).code).toBe(0);
  expect(readSavedFiles(hashSha256)).toEqual({ 'big.bin': hashSha256(data) });
  expect(harness.proxy.filterRequests('GET').map(({ headers }) => headers.range)).toEqual(
    Array(4).fill(expect.any(String)),
  );
});

test('retries a corrupt download and never saves it', async () => {
  const id = await submitOrder(['a', 'content']);
  harness.proxy.fail('GET', 'damage', 3);
  expect(await runDownload(id)).toMatchObject({
    code: 6,
    stdout: '',
    stderr: expect.stringContaining('a: Verification failed: crc32 mismatch'),
  });
  expect(readSavedFiles()).toEqual({});
  expect((await runDownload(id)).code).toBe(0);
  expect(readSavedFiles()).toEqual({ a: 'content' });
});

test('a file with only a CRC-64/NVME is verified by it, and is not fetched twice', async () => {
  const id = await submitOrder(['a', '123456789']);
  const { items } = await harness.createClient().listDownloads(id);
  const body = JSON.stringify({ items: [{ ...items[0], crc32: undefined, crc64nvme: 'ae8b14860a799888' }] });
  harness.proxy.fail('listDownloads', { status: 200, body }, 3);
  harness.proxy.fail('GET', 'damage', 2);
  expect(await runDownload(id)).toMatchObject({ code: 6, stderr: expect.stringContaining('crc64nvme mismatch') });
  expect([(await runDownload(id)).code, (await runDownload(id)).code, readSavedFiles()]).toEqual([
    0,
    0,
    { a: '123456789' },
  ]);
});

test('falls back to the replica while the primary fails', async () => {
  const id = await submitOrder(['a', 'content']);
  const getStatus = async () => (await harness.admin.getOrder(id)).files[0].replication?.status;
  await expect.poll(getStatus, POLL_OPTIONS).toBe('REPLICATED');
  const isPrimaryRead = ({ name, path }) => name === 'GET' && path.startsWith(`/${harness.stack.aws.bucket}/`);
  harness.proxy.rules.push((request) =>
    isPrimaryRead(request) ? buildStoreError(503, 'ServiceUnavailable') : undefined,
  );
  expect([(await runDownload(id)).code, readSavedFiles()]).toEqual([0, { a: 'content' }]);
  expect(harness.proxy.requests.filter(isPrimaryRead)).toHaveLength(2);
});

test('exits 4 for an unconfirmed order until its account is funded', async () => {
  const { id } = await harness.createClient().submit({ files: [new File(['content'], 'a')], confirm: false });
  const { balance } = await harness.admin.getAccount(harness.accountId);
  await harness.admin.addCredits(harness.accountId, { amount: -balance });
  expect(await runDownload(id)).toMatchObject({ code: 4, stderr: expect.stringContaining('Add credit') });
  await harness.admin.addCredits(harness.accountId, { amount: balance });
  expect([(await runDownload(id)).code, readSavedFiles()]).toEqual([0, { a: 'content' }]);
});

test('SIGINT leaves no partial file', async () => {
  const id = await submitOrder(['a', 'content']);
  harness.proxy.fail('GET', 'stall');
  const downloadProcess = spawnCli(harness, ['download', id, '--out', 'out']);
  await expect.poll(() => harness.proxy.filterRequests('GET'), POLL_OPTIONS).toHaveLength(1);
  downloadProcess.kill('SIGINT');
  expect([(await downloadProcess).code, readSavedFiles()]).toEqual([130, {}]);
});

test('--results fails without results and downloads them once they exist', async () => {
  const id = await submitOrder(['in', 'input']);
  expect(await runDownload(id, '--results')).toMatchObject({ code: 1, stderr: expect.stringContaining('no results') });
  await harness.admin.uploadResults(id, { files: [new File(['result'], 'model.stl')] });
  await harness.admin.completeOrder(id);
  await runDownload(id, '--results');
  expect(readSavedFiles()).toEqual({ 'model.stl': 'result' });
});
