import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { formatCrc32 } from '../../contract/crc32.ts';

export const hashSha256 = (bytes: Uint8Array | string) => createHash('sha256').update(bytes).digest('hex');
export const hashCrc32 = (bytes: Uint8Array | string) => formatCrc32(crc32(bytes));

export const declareFile = (name: string, bytes: Uint8Array | string, fields = {}) => ({
  name,
  size: Buffer.byteLength(bytes),
  ...fields,
});

/** Sends a presigned PUT. Connections are not reused, because a store may close one after rejecting a request body. */
export async function putUpload({ url, headers = {} }, body: Uint8Array | string) {
  const response = await fetch(url, {
    method: 'PUT',
    headers: { ...headers, connection: 'close' },
    body: Buffer.from(body),
  });
  await response.arrayBuffer();
  return response;
}

export async function fetchBytes(url: string) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`Download failed with HTTP ${response.status}.`);
  return Buffer.from(await response.arrayBuffer());
}
