import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { PutObjectCommand, type PutObjectCommandInput, type S3 } from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';

export const MIB = 1024 * 1024;

export const hashBase64 = (algorithm: string, bytes: string | Buffer) =>
  createHash(algorithm).update(bytes).digest('base64');

export const hashCrc32Base64 = (bytes: string | Buffer) =>
  Buffer.from(crc32(bytes).toString(16).padStart(8, '0'), 'hex').toString('base64');

export const presignPut = (s3: S3, input: PutObjectCommandInput, options = {}) =>
  getSignedUrl(s3, new PutObjectCommand(input), {
    unhoistableHeaders: new Set(['x-amz-checksum-sha256', 'x-amz-checksum-crc32']),
    ...options,
  });

/** The status and S3's error code, if any: "200" or "412 PreconditionFailed". */
export async function getOutcome(pending: Promise<Response>) {
  const response = await pending;
  return [response.status, ...((await response.text()).match(/(?<=<Code>)\w+/) ?? [])].join(' ');
}

export async function download(s3: S3, Bucket: string, Key: string, Range?: string) {
  const { Body } = await s3.getObject({ Bucket, Key, Range });
  return Buffer.from((await Body?.transformToByteArray()) ?? []);
}
