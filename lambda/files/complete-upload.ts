import type { Part as StoredPart } from '@aws-sdk/client-s3';
import { splitIntoParts } from '../../contract/limits.ts';
import type { PathParams } from '../../contract/routes.ts';
import type { Caller } from '../../contract/types/access.ts';
import type { BodyOf } from '../../contract/types/api.ts';
import type { OrderFile } from '../../contract/types/orders.ts';
import { hexToBase64 } from '../aws/checksums.ts';
import { isChecksumError, isCompletionConflict, isConfigurationError } from '../aws/errors.ts';
import { compareObject } from '../aws/hash-object.ts';
import { abortUpload, buildCompletedParts, findMissingParts } from '../aws/multipart.ts';
import { unquoteEtag } from '../aws/objects.ts';
import { ApiError, createInvalidError, createNotFoundError } from '../lib/errors.ts';
import { type FileRow, getFileObjectKey, isStored, type StoredFile, toFileResponse } from '../model/file.ts';
import { readFile } from '../model/order-queries.ts';
import type { Services } from '../services.ts';
import { assertNoPendingCompletion, clearUpload, inspectUpload, reconcileFile, updateUpload } from './multipart.ts';
import { assertAcceptsUploads, assertUploadRole } from './permissions.ts';
import { recordObjects } from './record.ts';

/** Leaves time to respond within the gateway's timeout. S3 continues, and the caller's retry finds the object. */
const COMPLETE_TIMEOUT_MS = 24_000;

const MAX_REPORTED_PARTS = 20;

/** Records a failed completion that S3 may still apply. */
async function recordPendingCompletion(services: Services, file: FileRow, error: unknown): Promise<FileRow> {
  if (isChecksumError(error) || isConfigurationError(error)) return file;
  // Otherwise each retry would extend the wait, and the upload would never restart.
  if (file.joiningAt && isCompletionConflict(error)) return file;
  return updateUpload(services, file, { joiningAt: services.clock.now() });
}

async function handleCompletionError(
  services: Services,
  pending: FileRow,
  UploadId: string,
  error: unknown,
): Promise<FileRow> {
  const file = await recordPendingCompletion(services, pending, error);
  const current = await reconcileFile(services, file);
  if (isStored(current)) return current;
  if (isConfigurationError(error)) throw error;
  if (!isChecksumError(error)) assertNoPendingCompletion(services, file, error);
  await abortUpload(services.primary, { Key: getFileObjectKey(file), UploadId });
  await clearUpload(services, file);
  if (isChecksumError(error))
    throw new ApiError(
      'checksum_mismatch',
      `The parts of file ${file.id} do not match its crc32. Upload every part again.`,
    );
  throw new ApiError('upload_incomplete', 'The store discarded the upload. Send every part again.');
}

async function completeMultipartUpload(
  services: Services,
  file: FileRow,
  parts: StoredPart[],
  crc32?: string,
): Promise<FileRow> {
  const { size, uploadId: UploadId = '' } = file;
  const completed = await services.primary
    .send(
      'CompleteMultipartUpload',
      {
        Key: getFileObjectKey(file),
        UploadId,
        MultipartUpload: buildCompletedParts(parts),
        MpuObjectSize: size,
        IfNoneMatch: '*',
        ChecksumType: file.uploadHasCrc32 ? 'FULL_OBJECT' : undefined,
        ChecksumCRC32: crc32 && hexToBase64(crc32),
      },
      COMPLETE_TIMEOUT_MS,
    )
    .catch((error: unknown) => ({ error }));
  if ('error' in completed) return handleCompletionError(services, file, UploadId, completed.error);
  if (crc32 && !file.crc32) await services.table.write({ update: file, set: { crc32 } });
  // The store has just checked the parts against `crc32`.
  const object = { size, etag: unquoteEtag(completed.ETag), checksums: { crc32 } };
  const [recorded] = await recordObjects(services, [{ file, object }]);
  if (!recorded) throw createNotFoundError('file');
  return recorded;
}

const createCrc32Error = (): ApiError =>
  createInvalidError('crc32', 'can be checked only if the file declared it or its parts gave crc32s');

/** The server lists the parts itself, so a browser that cannot read ETags still finishes. */
async function storeUpload(services: Services, pending: FileRow, crc32?: string): Promise<FileRow> {
  const { partSizeBytes } = pending;
  if (isStored(pending)) return pending;
  if (!partSizeBytes) {
    const current = await reconcileFile(services, pending);
    if (!isStored(current))
      throw new ApiError('upload_incomplete', 'This file is not multipart, and has not been PUT.');
    return current;
  }
  const { file, parts = [] } = await inspectUpload(services, pending);
  if (isStored(file)) return file;
  const missing = findMissingParts(splitIntoParts(file.size, partSizeBytes), parts);
  if (missing.length > 0) {
    const partList = missing.slice(0, MAX_REPORTED_PARTS).join(', ');
    throw new ApiError(
      'upload_incomplete',
      `Parts missing: ${partList}${missing.length > MAX_REPORTED_PARTS ? ' and more' : ''}.`,
    );
  }
  if (crc32 && !file.uploadHasCrc32) throw createCrc32Error();
  return completeMultipartUpload(services, file, parts, crc32);
}

/** For a CRC32 that no request to the store has carried: that of a single PUT, or of an upload completed earlier. */
async function recordCrc32({ primary, table }: Services, file: StoredFile, crc32: string): Promise<StoredFile> {
  const comparison = await compareObject(
    primary,
    getFileObjectKey(file),
    { size: file.size, etag: file.etag },
    { crc32 },
  );
  switch (comparison) {
    case 'equal':
      await table.write({ update: file, set: { crc32 } });
      return { ...file, crc32 };
    case 'different':
      throw new ApiError('checksum_mismatch', `The stored file does not have the CRC32 ${crc32}.`, { field: 'crc32' });
    case 'unknown':
      throw createCrc32Error();
  }
}

function assertCrc32Matches(file: FileRow, crc32: string | undefined): void {
  if (!crc32 || !file.crc32 || crc32 === file.crc32) return;
  throw new ApiError('checksum_mismatch', `crc32: expected ${file.crc32}, got ${crc32}`, { field: 'crc32' });
}

export async function completeUpload(
  services: Services,
  caller: Caller,
  params: PathParams<'completeUpload'>,
  { crc32 }: BodyOf<'completeUpload'>,
): Promise<OrderFile> {
  const { order, file: pending } = await readFile(services, caller, params);
  assertUploadRole(caller, pending);
  if (!isStored(pending)) assertAcceptsUploads(order, pending);
  assertCrc32Matches(pending, crc32);
  const file = await storeUpload(services, pending, pending.crc32 ?? crc32);
  assertCrc32Matches(file, crc32);
  return toFileResponse(crc32 && !file.crc32 && isStored(file) ? await recordCrc32(services, file, crc32) : file);
}
