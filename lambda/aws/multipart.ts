import type { Part as StoredPart } from '@aws-sdk/client-s3';
import type { Part } from '../../contract/limits.ts';
import { ignoreErrors } from '../lib/errors.ts';
import { listPages } from './pagination.ts';
import type { OperationInput, Store } from './store.ts';

export interface MultipartUpload {
  Key: string;
  UploadId: string;
}

export async function createMultipartUpload(
  store: Store,
  input: OperationInput<'CreateMultipartUpload'>,
): Promise<string> {
  const ChecksumType = input.ChecksumAlgorithm && 'FULL_OBJECT';
  return (await store.send('CreateMultipartUpload', { ...input, ChecksumType })).UploadId as string;
}

export async function listParts(store: Store, upload: MultipartUpload): Promise<StoredPart[]> {
  const parts: StoredPart[] = [];
  for await (const { Parts = [] } of listPages(store, 'ListParts', upload)) parts.push(...Parts);
  return parts;
}

/** Resolves to `undefined` if the upload has been completed or aborted. */
export function findParts(store: Store, upload: MultipartUpload): Promise<StoredPart[] | undefined> {
  return listParts(store, upload).catch(ignoreErrors('NoSuchUpload'));
}

/** S3 completes an upload that has gaps, so the stored parts are compared with `plan` first. */
export function findMissingParts(plan: readonly Part[], stored: readonly StoredPart[]): number[] {
  const sizes = new Map(stored.map(({ PartNumber, Size }) => [PartNumber, Size]));
  return plan.filter(({ number, sizeBytes }) => sizes.get(number) !== sizeBytes).map(({ number }) => number);
}

export function buildCompletedParts(
  stored: readonly StoredPart[],
): OperationInput<'CompleteMultipartUpload'>['MultipartUpload'] {
  return { Parts: stored.map(({ Size: _size, LastModified: _modified, ...part }) => part) };
}

export async function abortUpload(store: Store, upload: MultipartUpload): Promise<void> {
  await store.send('AbortMultipartUpload', upload).catch(ignoreErrors('NoSuchUpload'));
}
