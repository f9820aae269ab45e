import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { type IncomingMessage, type OutgoingHttpHeaders, request } from 'node:http';
import { text } from 'node:stream/consumers';
import type { S3Client } from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { Upload as TusUpload } from 'tus-js-client';
import { BUCKET } from './store.ts';

/** `node:http`, as Tollgate's client uses, since `fetch` would cost the peers a copy of every body. */
async function send(
  method: string,
  url: string,
  body: Buffer | string,
  headers?: OutgoingHttpHeaders,
): Promise<string> {
  const [response] = (await once(request(url, { method, headers }).end(body), 'response')) as [IncomingMessage];
  const responseText = await text(response);
  if (response.statusCode !== 200)
    throw new Error(`${method} to a peer returned ${response.statusCode}: ${responseText}`);
  return responseText;
}

async function call<Body>(url: string, body: object): Promise<Body> {
  return JSON.parse(await send('POST', url, JSON.stringify(body), { 'content-type': 'application/json' }));
}

export function uploadWithTus(peersUrl: string, file: Buffer | string): Promise<unknown> {
  const source = typeof file === 'string' ? createReadStream(file) : file;
  return new Promise((onSuccess, onError) =>
    new TusUpload(source, { endpoint: `${peersUrl}/tus`, onSuccess, onError }).start(),
  );
}

export function uploadWithLibStorage(client: S3Client, path: string): Promise<unknown> {
  return new Upload({ client, params: { Bucket: BUCKET, Key: randomUUID(), Body: createReadStream(path) } }).done();
}

export const uploadWithDualWrite = (peersUrl: string, bytes: Buffer): Promise<unknown> =>
  send('PUT', `${peersUrl}/both`, bytes);

interface BetterUploadSignature {
  signedUrl: string;
  headers: OutgoingHttpHeaders;
}

/** The two requests that better-upload's client makes. The client itself needs a browser. */
export async function uploadWithBetterUpload(peersUrl: string, bytes: Buffer): Promise<void> {
  const file = { name: 'scan.bin', size: bytes.length, type: 'application/octet-stream' };
  const result = await call<{ files: [BetterUploadSignature] }>(`${peersUrl}/better-upload`, {
    route: 'files',
    files: [file],
  });
  const [{ signedUrl, headers }] = result.files;
  await send('PUT', signedUrl, bytes, { 'content-type': file.type, ...headers });
}

/** Uppy's protocol for a small file, without browser overhead. */
export async function uploadWithSigningCall(peersUrl: string, bytes: Buffer): Promise<void> {
  const { url } = await call<{ url: string }>(`${peersUrl}/sign`, { method: 'PUT', key: randomUUID() });
  await send('PUT', url, bytes);
}
