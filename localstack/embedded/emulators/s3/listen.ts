import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import type { S3EventRecord } from 'aws-lambda';
import { EVENT_STREAM, OBJECT_CREATED } from './events.ts';
import { type Credentials, Signer } from './signature.ts';

export interface ListenOptions {
  endpoint: string;
  region: string;
  credentials: Credentials;
  bucket: string;
  /** Stops the listener. */
  signal: AbortSignal;
  onRecords(records: S3EventRecord[]): void;
}

const RECONNECT_DELAY_MS = 200;

/**
 * Reports objects created in an emulator or MinIO bucket, in AWS's event format. Resolves once connected. It reconnects
 * after a disconnection, but does not report objects created while disconnected.
 */
export async function listenForObjects(options: ListenOptions): Promise<void> {
  void consumeWithReconnect(await connect(options), options);
}

async function connect({ endpoint, region, credentials, bucket, signal }: ListenOptions): Promise<IncomingMessage> {
  const url = new URL(`/${bucket}?events=${encodeURIComponent(OBJECT_CREATED)}`, endpoint);
  const { headers } = await new Signer(region, credentials).sign({
    method: 'GET',
    protocol: url.protocol,
    hostname: url.hostname,
    path: url.pathname,
    query: { events: OBJECT_CREATED },
    headers: { host: url.host },
  });
  const request = (url.protocol === 'https:' ? https : http).get(url, { headers, signal, agent: false });
  // Once the response has begun, a failure also ends its stream, and is handled there.
  request.on('error', () => {});
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  if (response.statusCode === 200 && response.headers['content-type']?.startsWith(EVENT_STREAM)) return response;
  response.destroy();
  throw new Error(`${url.origin} does not stream events for bucket ${bucket} (HTTP ${response.statusCode}).`);
}

async function consumeWithReconnect(initialResponse: IncomingMessage, options: ListenOptions): Promise<void> {
  let response: IncomingMessage | undefined = initialResponse;
  while (!options.signal.aborted) {
    if (response) await forwardRecords(response, options).catch(() => {});
    await sleep(RECONNECT_DELAY_MS, undefined, { signal: options.signal }).catch(() => {});
    if (!options.signal.aborted) response = await connect(options).catch(() => undefined);
  }
}

async function forwardRecords(response: IncomingMessage, { region, onRecords }: ListenOptions): Promise<void> {
  let partialLine = '';
  for await (const text of response.setEncoding('utf8')) {
    const lines = (partialLine + text).split('\n');
    partialLine = lines.pop()?.trimStart() ?? '';
    const records: S3EventRecord[] = lines.flatMap((line) => (line.trim() && JSON.parse(line).Records) || []);
    if (records.length > 0) onRecords(records.map((record) => toAwsRecord(record, region)));
  }
}

function toAwsRecord(record: S3EventRecord, region: string): S3EventRecord {
  const { key, size = 0, eTag, sequencer } = record.s3.object;
  const formEncoded = new URLSearchParams({ key }).toString().slice('key='.length).replaceAll('%2F', '/');
  return {
    ...record,
    eventSource: 'aws:s3',
    awsRegion: region,
    eventName: record.eventName.replace(/^s3:/, ''),
    s3: { ...record.s3, object: { key: formEncoded, size, eTag, sequencer } },
  };
}
