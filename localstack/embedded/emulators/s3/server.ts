import { EventEmitter } from 'node:events';
import { join } from 'node:path';
import { finished, pipeline } from 'node:stream/promises';
import { createNotImplementedError, toServiceError } from '../errors.ts';
import { type Emulator, type EmulatorOptions, startServer } from '../serve.ts';
import { Store } from '../store.ts';
import { Blobs } from './blobs.ts';
import {
  applyCors,
  createBucket,
  deleteBucket,
  findBucket,
  getBucketLocation,
  getBucketVersioning,
  headBucket,
  putBucketCors,
} from './buckets.ts';
import { copyObject, uploadPartCopy } from './copy.ts';
import { createS3Error } from './errors.ts';
import { listenBucketNotification } from './events.ts';
import {
  listBuckets,
  listMultipartUploads,
  listObjects,
  listObjectsV2,
  listObjectVersions,
  listParts,
} from './listings.ts';
import { abortMultipartUpload, completeMultipartUpload, createMultipartUpload, uploadPart } from './multipart.ts';
import { deleteObject, deleteObjects, getObject, putObject } from './objects.ts';
import { parseRequest, type S3Request, type S3Response, toXml } from './request.ts';
import { authenticate, Signer } from './signature.ts';

export interface S3Options extends EmulatorOptions {
  region: string;
  /** Secrets by access key id. */
  credentials: Record<string, string>;
  /** Awaited before each authenticated request; 'unavailable' returns 503 ServiceUnavailable. May delay. */
  admit?: (bucket: string) => Promise<'ok' | 'unavailable'>;
}

const OPERATIONS: Record<string, (call: S3Request) => S3Response | Promise<S3Response>> = {
  'GET service': listBuckets,
  'PUT bucket': createBucket,
  'DELETE bucket': deleteBucket,
  'GET bucket location': getBucketLocation,
  'GET bucket versioning': getBucketVersioning,
  'HEAD bucket': headBucket,
  'PUT bucket cors': putBucketCors,
  'GET bucket': listObjects,
  'GET bucket list-type': listObjectsV2,
  'GET bucket versions': listObjectVersions,
  'GET bucket uploads': listMultipartUploads,
  'GET bucket events': listenBucketNotification,
  'POST bucket delete': deleteObjects,
  'PUT object': putObject,
  'PUT object copy': copyObject,
  'GET object': getObject,
  'HEAD object': getObject,
  'DELETE object': deleteObject,
  'POST object uploads': createMultipartUpload,
  'PUT object partNumber uploadId': uploadPart,
  'PUT object partNumber uploadId copy': uploadPartCopy,
  'GET object uploadId': listParts,
  'POST object uploadId': completeMultipartUpload,
  'DELETE object uploadId': abortMultipartUpload,
};

/** Any other query parameter selects an operation, so that PutObjectTagging, say, is never routed to PutObject. */
const ARGUMENT_PARAMETER =
  /^(x-|response-|max-)|marker$|^(prefix|delimiter|start-after|continuation-token|encoding-type|fetch-owner|bucket-region|versionId|AWSAccessKeyId|Expires|Signature|content-(type|md5))$/i;

/** Matches `name:value` of a header whose effect a client would rely on, and that the emulator would otherwise ignore. */
const UNSUPPORTED_HEADER =
  /^x-amz-(tagging:.|grant-|(bucket-)?object-lock-|website-|write-offset-|(copy-source-)?server-side-encryption-customer-|acl:(?!private$|bucket-owner-)|storage-class:(?!STANDARD$))/;

function assertSupportedHeaders({ query, headers }: S3Request): void {
  const [name] =
    Object.entries({ ...query, ...headers }).find((entry) => UNSUPPORTED_HEADER.test(entry.join(':'))) ?? [];
  if (name) throw createNotImplementedError(`the ${name} header`);
}

function getOperationName({ request, bucket, key, query, headers }: S3Request): string {
  const selectors = Object.keys(query).filter((name) => !ARGUMENT_PARAMETER.test(name));
  const copy = headers['x-amz-copy-source'] ? ['copy'] : [];
  const resource = key ? 'object' : bucket ? 'bucket' : 'service';
  return [request.method, resource, ...selectors.sort(), ...copy].join(' ');
}

async function handleRequest(
  call: S3Request,
  signers: Map<string, Signer>,
  admit: S3Options['admit'],
): Promise<S3Response> {
  const isCorsAllowed = applyCors(call);
  if (call.request.method === 'OPTIONS') {
    if (isCorsAllowed) return {};
    throw createS3Error('AccessForbidden');
  }
  const name = getOperationName(call);
  const operation = OPERATIONS[name];
  if (!operation) throw createNotImplementedError(`S3 ${name}`);
  await authenticate(call, signers);
  if ((await admit?.(call.bucket)) === 'unavailable') throw createS3Error('ServiceUnavailable');
  assertSupportedHeaders(call);
  const needsBucket = operation !== createBucket && operation !== listBuckets;
  if (needsBucket && !findBucket(call, call.bucket)) throw createS3Error('NoSuchBucket');
  return operation(call);
}

function toErrorResponse(error: unknown): S3Response {
  const { status, code, message } = toServiceError(error);
  return { status, xml: { Error: { Code: code, Message: message } } };
}

async function sendResponse(
  { request, response }: S3Request,
  { status = 200, headers, xml, body }: S3Response,
): Promise<void> {
  if (body) return pipeline(body, response.writeHead(status, headers));
  const text = xml ? toXml(xml) : '';
  const length = status !== 204 && status !== 304 && { 'content-length': Buffer.byteLength(text) };
  response.writeHead(status, { ...length, ...(xml && { 'content-type': 'application/xml' }), ...headers });
  if (request.complete) return void response.end(text);
  // Closing a socket that has unread bytes resets it, and the client would lose the response.
  response.write(text);
  await finished(request.resume());
  response.end();
}

export async function startS3({ dir, port, now = Date.now, region, credentials, admit }: S3Options): Promise<Emulator> {
  // The store's lock comes first: a second process must fail before it clears the first one's incoming files.
  const store = await Store.open(join(dir, 'catalog'));
  const service = { store, blobs: new Blobs(dir), events: new EventEmitter().setMaxListeners(0), region, now };
  const signers = new Map<string, Signer>();
  for (const [accessKeyId, secretAccessKey] of Object.entries(credentials)) {
    signers.set(accessKeyId, new Signer(region, { accessKeyId, secretAccessKey }));
  }
  return startServer(store, port, async (request, response) => {
    const call = parseRequest(service, request, response);
    const s3Response = await handleRequest(call, signers, admit).catch(toErrorResponse);
    await store.flush();
    await sendResponse(call, s3Response);
  });
}
