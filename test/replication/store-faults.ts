import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { AwsCall, Harness } from '../support/harness.ts';

/* Each function injects a fault, and returns a function that ends it. */

export function flipBit(bytes: Buffer) {
  const flipped = Buffer.from(bytes);
  flipped[0] ^= 1;
  return flipped;
}

/** The store ignores Content-MD5, stores a flipped bit, and returns the ETag of what it stored. */
export function corruptWrites(harness: Harness, matches: (call: AwsCall) => boolean) {
  return harness.intercept((call, send) => {
    if (['PutObject', 'UploadPart'].includes(call.operation) && matches(call)) {
      const Body = flipBit(call.input.Body);
      Object.assign(call.input, { Body, ContentMD5: createHash('md5').update(Body).digest('base64') });
    }
    return send();
  });
}

/** The store's ETags are not MD5s, as under SSE-KMS. It also ignores Content-MD5. */
export function useOpaqueEtags(harness: Harness) {
  return harness.intercept((call, send) => {
    Object.assign(call.input, { ContentMD5: undefined, ServerSideEncryption: 'aws:kms' });
    return send();
  });
}

/** Bit rot: the object keeps its ETag and stored checksum, but its bytes differ until it is written again. */
export function injectBitRot(harness: Harness, Bucket: string, Key: string) {
  let isCorrupted = true;
  return harness.intercept(async ({ operation, input }, send) => {
    if (isCorrupted && operation === 'CopyObject' && input.CopySource === `${Bucket}/${Key}`) {
      const { Body } = await harness.s3.getObject({ Bucket, Key });
      await harness.s3.putObject({ Bucket, Key: 'corrupted', Body: flipBit(await buffer(Body)) });
      Object.assign(input, { CopySource: `${Bucket}/corrupted`, CopySourceIfMatch: undefined });
    }
    const response = await send();
    if (input.Bucket !== Bucket || input.Key !== Key) return response;
    if (['PutObject', 'CopyObject', 'CompleteMultipartUpload'].includes(operation)) isCorrupted = false;
    if (!isCorrupted || operation !== 'GetObject') return response;
    return { output: { ...response.output, Body: Readable.from([flipBit(await buffer(response.output.Body))]) } };
  });
}
