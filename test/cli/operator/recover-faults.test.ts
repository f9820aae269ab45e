import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { mkdtempDisposable } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { getManifestKey, getObjectKey } from '../../../contract/object-keys.ts';
import { runCliInProcess } from '../run-in-process.ts';

/** The CRC catalogue's check input, and its CRC-64/NVME. */
const CONTENT = '123456789';
const CRC64NVME = 'ae8b14860a799888';
const DAMAGED_CONTENT = '123456780';
const ORDER_IDS = ['ord_a', 'ord_b', 'ord_c'];

interface StoreOptions {
  content?: string;
  manifestFields?: object;
  headResponse?: { status: number; headers?: Record<string, string> };
  /** Receives the keys under the prefix, and returns the response body. */
  listKeys?(keys: string[], query: URLSearchParams, formatPage: (keys: string[], tail: string) => string): string;
}

const formatTruncated = (isTruncated: boolean) => `<IsTruncated>${isTruncated}</IsTruncated>`;

/** Runs `recover` against a mock replica that holds three orders of one file each. */
async function runRecover({ content = CONTENT, manifestFields, headResponse, listKeys }: StoreOptions) {
  const objects = new Map<string, string>();
  for (const orderId of ORDER_IDS) {
    const file = { id: 'fil_1', key: getObjectKey(orderId, 'fil_1'), name: 'scan', size: 9, ...manifestFields };
    const manifest = { format: 1, orderId, accountId: 'demo', kind: 'default', set: 'inputs', files: [file] };
    objects.set(getManifestKey(orderId, 'inputs'), JSON.stringify(manifest)).set(file.key, content);
  }
  const formatEntry = (key) => `<Contents><Key>${key}</Key><Size>${objects.get(key).length}</Size></Contents>`;
  const formatPage = (keys, tail) => `<ListBucketResult>${keys.map(formatEntry).join('')}${tail}</ListBucketResult>`;
  const server = createServer((request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, 'http://127.0.0.1');
    if (request.method === 'HEAD') {
      return response.writeHead(headResponse?.status ?? 200, { etag: '"1"', ...headResponse?.headers }).end();
    }
    if (!query.has('prefix')) return response.end(objects.get(pathname.slice('/replica/'.length)));
    const keys = [...objects.keys()].filter((key) => key.startsWith(query.get('prefix')));
    return response.end(listKeys?.(keys, query, formatPage) ?? formatPage(keys, formatTruncated(false)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  await using directory = await mkdtempDisposable(join(tmpdir(), 'tollgate-recover-'));
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const args = ['recover', 'out', '--bucket', 'replica', '--endpoint', endpoint];
  const env = { TOLLGATE_REPLICA_ACCESS_KEY_ID: 'dummy', TOLLGATE_REPLICA_SECRET_ACCESS_KEY: 'dummy' };
  const { code, stdout, stderr } = await runCliInProcess(directory.path, args, env);
  const paths = ORDER_IDS.map((orderId) => join(directory.path, 'out', orderId, 'inputs', 'scan'));
  return { code, output: stdout + stderr, saved: paths.filter(existsSync).map((path) => readFileSync(path, 'utf8')) };
}

const ALL_SAVED = { code: 0, saved: ORDER_IDS.map(() => CONTENT) };
const crc64Base64 = Buffer.from(CRC64NVME, 'hex').toString('base64');

test.each([
  ['the manifest', { manifestFields: { crc64nvme: CRC64NVME } }],
  ["the object's metadata", { headResponse: { status: 200, headers: { 'x-amz-checksum-crc64nvme': crc64Base64 } } }],
])('verifies a CRC-64/NVME from %s', async (_, options) => {
  expect(await runRecover(options)).toEqual({ ...ALL_SAVED, output: expect.not.stringContaining('warning') });
  expect(await runRecover({ ...options, content: DAMAGED_CONTENT })).toEqual({
    code: 6,
    saved: [],
    output: expect.stringContaining(`crc64nvme mismatch: expected ${CRC64NVME}`),
  });
});

test.each([
  ['rejects ChecksumMode', { status: 501 }],
  ['has only a composite checksum', { status: 200, headers: { 'x-amz-checksum-crc32': 'AAAAAA==-2' } }],
])('saves the files and warns if the store %s', async (_, headResponse) => {
  expect(await runRecover({ headResponse })).toEqual({
    ...ALL_SAVED,
    output: expect.stringContaining('checked only the size of 3 files'),
  });
});

test('saves superseded files and warns about them', async () => {
  expect(await runRecover({ manifestFields: { superseded: true } })).toEqual({
    ...ALL_SAVED,
    output: expect.stringContaining('saved 3 superseded files'),
  });
});

test.each([
  ['continuation-token', (key: string) => `<NextContinuationToken>${key}</NextContinuationToken>`],
  ['start-after', () => ''],
])('reads every page through %s', async (parameter, formatToken) => {
  const listKeys = (keys, query, formatPage) => {
    const [key, ...rest] = keys.filter((candidate) => candidate > (query.get(parameter) ?? ''));
    return formatPage([key], formatTruncated(rest.length > 0) + formatToken(key));
  };
  expect(await runRecover({ listKeys })).toMatchObject(ALL_SAVED);
});

test.each<[string, StoreOptions['listKeys'], string]>([
  [
    'an empty truncated page with no token',
    (_, __, formatPage) => formatPage([], formatTruncated(true)),
    'does not advance',
  ],
  [
    'the same page repeatedly',
    (keys, _, formatPage) => formatPage(keys.slice(0, 1), formatTruncated(true)),
    'does not advance',
  ],
  ['a maintenance page', () => '<html><body>Back soon</body></html>', 'is not a listing'],
  ['a maintenance page that is not XML', () => '<!doctype html><p>Back soon<br>', 'could not be read'],
  ['an empty body', () => '', 'is not a listing'],
])('exits 5 if the store lists %s', async (_, listKeys, message) => {
  expect(await runRecover({ listKeys })).toMatchObject({ code: 5, output: expect.stringContaining(message) });
});
