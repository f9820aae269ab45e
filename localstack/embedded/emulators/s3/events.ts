import { PassThrough } from 'node:stream';
import type { S3EventRecord } from 'aws-lambda';
import { createNotImplementedError } from '../errors.ts';
import type { S3Request, S3Response } from './request.ts';

export const OBJECT_CREATED = 's3:ObjectCreated:*';
export const EVENT_STREAM = 'text/event-stream';
const KEEP_ALIVE_MS = 10_000;

let lastSequence = 0;

/** Uses MinIO's format, with a prefixed event name and an unencoded key, so that one client works with both servers. */
export function emitObjectCreated(
  call: S3Request,
  { size, etag }: { size: number; etag: string },
  eventType: string,
): void {
  lastSequence = Math.max(lastSequence + 1, call.now() * 1000);
  const sequencer = Math.floor(lastSequence).toString(16).toUpperCase().padStart(16, '0');
  const owner = { principalId: 'emulator' };
  const record: S3EventRecord = {
    eventVersion: '2.1',
    eventSource: 'aws:s3',
    awsRegion: call.region,
    eventTime: new Date(call.now()).toISOString(),
    eventName: `s3:ObjectCreated:${eventType}`,
    userIdentity: owner,
    requestParameters: { sourceIPAddress: '127.0.0.1' },
    responseElements: { 'x-amz-request-id': sequencer, 'x-amz-id-2': sequencer },
    s3: {
      s3SchemaVersion: '1.0',
      configurationId: 'listener',
      bucket: { name: call.bucket, ownerIdentity: owner, arn: `arn:aws:s3:::${call.bucket}` },
      object: { key: call.key, size, eTag: etag.replaceAll('"', ''), sequencer },
    },
  };
  call.events.emit(`created/${call.bucket}`, record);
}

/** MinIO's ListenBucketNotification. */
export function listenBucketNotification({ events, bucket, query }: S3Request): S3Response {
  if (query.events !== OBJECT_CREATED) throw createNotImplementedError(`events other than ${OBJECT_CREATED}`);
  const body = new PassThrough();
  const send = (record: S3EventRecord): boolean => body.write(`${JSON.stringify({ Records: [record] })}\n`);
  const keepAlive = setInterval(() => body.write('\n'), KEEP_ALIVE_MS).unref();
  events.on(`created/${bucket}`, send);
  body.once('close', () => {
    clearInterval(keepAlive);
    events.off(`created/${bucket}`, send);
  });
  body.write('\n');
  return { headers: { 'content-type': EVENT_STREAM }, body };
}
