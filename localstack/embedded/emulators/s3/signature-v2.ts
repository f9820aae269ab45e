import { createHmac } from 'node:crypto';
import type { S3Request } from './request.ts';

const SIGNED_PARAMETER =
  /^(cors|delete|location|partNumber|response-.+|uploadId|uploads|versionId|versioning|versions)$/;

/** Computes the signature of a Signature Version 2 presigned URL, which is boto3's default in us-east-1. */
export function computeSignatureV2({ request, headers, query, path, key }: S3Request, secretAccessKey: string): string {
  const selectSorted = (values: object, names: RegExp): [string, string][] =>
    Object.entries(values)
      .filter(([name]) => names.test(name))
      .sort(([a], [b]) => (a < b ? -1 : 1));
  const amzHeaders = selectSorted({ ...query, ...headers }, /^x-amz-/).map(([name, value]) => `${name}:${value}`);
  const parameters = selectSorted(query, SIGNED_PARAMETER).map(([name, value]) => (value ? `${name}=${value}` : name));
  const resource = [key ? path : path.replace(/\/?$/, '/'), parameters.join('&')].filter(Boolean).join('?');
  const lines = [
    request.method,
    headers['content-md5'],
    headers['content-type'],
    query.Expires,
    ...amzHeaders,
    resource,
  ];
  return createHmac('sha1', secretAccessKey).update(lines.join('\n')).digest('base64');
}
