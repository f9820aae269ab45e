import { createS3Error } from './errors.ts';
import { readXml, type S3Request, type S3Response } from './request.ts';

interface CorsRule {
  AllowedOrigin?: string[];
  AllowedMethod?: string[];
  AllowedHeader?: string[];
  ExposeHeader?: string[];
  MaxAgeSeconds?: string;
}

interface Bucket {
  /** Absent in format 1. */
  createdAt?: number;
  cors: CorsRule[];
}

export function findBucket({ store }: S3Request, name: string): Bucket | undefined {
  return store.get(`bucket/${name}`);
}

export function createBucket(call: S3Request): S3Response {
  if (!/^[a-z\d][a-z\d.-]{1,61}[a-z\d]$/.test(call.bucket)) throw createS3Error('InvalidBucketName');
  if (findBucket(call, call.bucket)) throw createS3Error('BucketAlreadyOwnedByYou');
  call.store.set(`bucket/${call.bucket}`, { cors: [], createdAt: call.now() });
  return { headers: { location: `/${call.bucket}` } };
}

export function headBucket({ region }: S3Request): S3Response {
  return { headers: { 'x-amz-bucket-region': region } };
}

export async function deleteBucket(call: S3Request): Promise<S3Response> {
  for (const kind of ['object', 'upload']) {
    for await (const _ of call.store.listByPrefix(`${kind}/${call.bucket}/`)) throw createS3Error('BucketNotEmpty');
  }
  call.store.set(`bucket/${call.bucket}`, undefined);
  return { status: 204 };
}

export function getBucketLocation({ region }: S3Request): S3Response {
  return { xml: { LocationConstraint: region === 'us-east-1' ? '' : region } };
}

/** An empty configuration means that versioning was never enabled. */
export function getBucketVersioning(): S3Response {
  return { xml: { VersioningConfiguration: '' } };
}

export async function putBucketCors(call: S3Request): Promise<S3Response> {
  const document = await readXml<{ CORSConfiguration: { CORSRule?: CorsRule[] } }>(call);
  const cors = document.CORSConfiguration?.CORSRule;
  if (!cors?.every((rule) => rule.AllowedOrigin && rule.AllowedMethod)) throw createS3Error('MalformedXML');
  call.store.set(`bucket/${call.bucket}`, { ...findBucket(call, call.bucket), cors });
  return {};
}

function matchesWildcard(pattern: string, value: string): boolean {
  const [before = '', after] = pattern.split('*');
  if (after === undefined) return pattern === value;
  return value.startsWith(before) && value.slice(before.length).endsWith(after);
}

/** Sets the headers of the first CORS rule that allows the request. Returns false if no rule does. */
export function applyCors(call: S3Request): boolean {
  const { origin, 'access-control-request-headers': requestedHeaders } = call.headers;
  if (!origin) return false;
  const method = call.headers['access-control-request-method'] ?? call.request.method ?? '';
  const names = requestedHeaders?.toLowerCase().match(/[^,\s]+/g) ?? [];
  const rule = findBucket(call, call.bucket)?.cors.find(
    ({ AllowedOrigin, AllowedMethod, AllowedHeader }) =>
      AllowedMethod?.includes(method) &&
      AllowedOrigin?.some((pattern) => matchesWildcard(pattern, origin)) &&
      names.every((name) => AllowedHeader?.some((pattern) => matchesWildcard(pattern.toLowerCase(), name))),
  );
  if (!rule) return false;
  const allowsAnyOrigin = rule.AllowedOrigin?.includes('*');
  const headers = {
    'access-control-allow-origin': allowsAnyOrigin ? '*' : origin,
    'access-control-allow-credentials': allowsAnyOrigin ? undefined : 'true',
    'access-control-allow-methods': rule.AllowedMethod?.join(', '),
    'access-control-allow-headers': names.join(', '),
    'access-control-expose-headers': rule.ExposeHeader?.join(', '),
    'access-control-max-age': rule.MaxAgeSeconds,
    vary: 'Origin, Access-Control-Request-Headers, Access-Control-Request-Method',
  };
  for (const [name, value] of Object.entries(headers)) if (value) call.response.setHeader(name, value);
  return true;
}
