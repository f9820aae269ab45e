import { InvalidResponseError } from '../lib/errors.ts';
import type { Operation, OperationOutput, Store } from './store.ts';

/** A description of what a successful response must carry, and the test for it. */
type Requirement<Output> = [description: string, isMet: (output: Output) => unknown];

const ETAG: Requirement<{ ETag?: string }> = ['an ETag', ({ ETag }) => ETag];
const NO_CONTENT: Requirement<{ $metadata?: { httpStatusCode?: number } }> = [
  'status 204',
  ({ $metadata }) => $metadata?.httpStatusCode === 204,
];
const LISTING: Requirement<{ IsTruncated?: boolean; Name?: string; Bucket?: string }> = [
  'a listing',
  ({ IsTruncated, Name, Bucket }) => IsTruncated !== undefined || Name || Bucket,
];

/** The SDK resolves on any 2xx, including a proxy's maintenance page and some errors inside a 200. */
const REQUIREMENTS: { [Name in Operation]: Requirement<OperationOutput<Name>> } = {
  AbortMultipartUpload: NO_CONTENT,
  CompleteMultipartUpload: ETAG,
  CopyObject: ['an ETag', ({ CopyObjectResult }) => CopyObjectResult?.ETag],
  CreateMultipartUpload: ['an UploadId', ({ UploadId }) => UploadId],
  DeleteObject: NO_CONTENT,
  GetObject: ETAG,
  HeadObject: ['an ETag and a Content-Length', ({ ETag, ContentLength }) => ETag && ContentLength !== undefined],
  ListMultipartUploads: LISTING,
  ListObjectsV2: LISTING,
  ListObjectVersions: LISTING,
  ListParts: LISTING,
  PutObject: ETAG,
  UploadPart: ETAG,
  UploadPartCopy: ['an ETag', ({ CopyPartResult }) => CopyPartResult?.ETag],
};

export function assertValidResponse<Name extends Operation>(
  storeName: Store['name'],
  operation: Name,
  output: OperationOutput<Name>,
): void {
  const [description, isMet] = REQUIREMENTS[operation];
  if (isMet(output)) return;
  // An unread body would keep its socket out of the pool.
  (output as { Body?: { destroy(): void } }).Body?.destroy();
  throw new InvalidResponseError(`The ${storeName} store responded to ${operation} without ${description}.`);
}
