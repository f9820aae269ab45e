import { crc32 } from 'node:zlib';
import { expect, test } from 'vitest';
import { Tollgate } from '../../client/node/index.ts';
import { formatCrc32 } from '../../contract/crc32.ts';
import { limits } from '../../contract/limits.ts';
import { generateBytes } from './fixture.ts';
import { startStubServer } from './stub-server.ts';

// With the real part size this would take 19 GiB, so a stub server assigns 4-byte parts.
test('of 2,400 parts, the 1,200 that are missing are signed in batches and sent', async () => {
  const data = generateBytes(2400 * 4 - 1);
  const file = { id: 'f', name: 'big.bin', size: data.length, partSizeBytes: 4, status: 'PENDING' };
  const storedParts = Array.from({ length: 1200 }, (_, index) => 2 * index + 1);
  const server = await startStubServer(({ url, body }) => {
    if (!url.endsWith('/uploads')) return { json: { id: 'o', files: [file] } };
    const [{ parts, crc32s }] = JSON.parse(String(body)).files;
    const partUrls = Object.fromEntries(parts.map((part, index) => [part, `${server.url}/${part}/${crc32s[index]}`]));
    return { json: { files: [{ ...file, partUrls, storedParts }] } };
  });

  await new Tollgate({ url: server.url }).upload('o', { files: [{ name: 'big.bin', data }] });

  const puts = server.received.filter(({ method }) => method === 'PUT');
  const expected = storedParts.map((part) => {
    const bytes = data.subarray(part * 4, part * 4 + 4);
    return `/${part + 1}/${formatCrc32(crc32(bytes))} ${bytes.toString('hex')}`;
  });
  expect(puts.map(({ url, body }) => `${url} ${body.toString('hex')}`).sort()).toEqual(expected.sort());
  const signRequests = server.received.filter(({ url }) => url.endsWith('/uploads'));
  expect(signRequests.length).toBeLessThan(10);
  for (const { body } of signRequests) {
    expect(JSON.parse(String(body)).files[0].parts.length).toBeLessThanOrEqual(limits.urlsPerCall);
  }
  expect(JSON.parse(String(server.received.at(-1).body))).toEqual({ crc32: formatCrc32(crc32(data)) });
});
