import type { Part as StoredPart } from '@aws-sdk/client-s3';
import { abortUpload, createMultipartUpload, findParts } from '../aws/multipart.ts';
import { headObject } from '../aws/objects.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { ApiError, createNotFoundError } from '../lib/errors.ts';
import { type FileRow, getFileObjectKey, isStored } from '../model/file.ts';
import type { Services } from '../services.ts';
import { recordObjects } from './record.ts';

/**
 * S3 may take "several minutes" to complete an upload, and does not document its responses for that upload meanwhile.
 */
const PENDING_COMPLETION_MS = 300 * SECOND_MS;

/** A file has one multipart upload: the first id that is stored wins, and any other upload is aborted. */
export async function ensureUpload(
  { primary, table }: Services,
  file: FileRow,
  partsHaveCrc32: boolean,
): Promise<{ uploadId: string; hasCrc32: boolean }> {
  if (file.uploadId) return { uploadId: file.uploadId, hasCrc32: file.uploadHasCrc32 ?? false };
  const Key = getFileObjectKey(file);
  const uploadHasCrc32 = partsHaveCrc32 || file.crc32 !== undefined;
  const uploadId = await createMultipartUpload(primary, {
    Key,
    ContentType: file.contentType,
    ChecksumAlgorithm: uploadHasCrc32 ? 'CRC32' : undefined,
  });
  const update = { update: file, set: { uploadId, uploadHasCrc32 }, when: { uploadId: undefined, status: 'PENDING' } };
  const current = (await table.update<FileRow>(update)) ?? (await table.get<FileRow>(file));
  if (current?.uploadId !== uploadId) await abortUpload(primary, { Key, UploadId: uploadId });
  if (!current) throw createNotFoundError('file');
  if (!current.uploadId)
    throw new ApiError('unavailable', `The multipart upload of file ${file.id} was just restarted. Retry the request.`);
  return { uploadId: current.uploadId, hasCrc32: current.uploadHasCrc32 ?? false };
}

type UploadFields = Pick<FileRow, 'uploadId' | 'uploadHasCrc32' | 'joiningAt'>;

/** Does nothing if the file has been stored since it was read, or has another upload. */
export async function updateUpload({ table }: Services, file: FileRow, set: UploadFields): Promise<FileRow> {
  await table.write({ update: file, set, when: { uploadId: file.uploadId, status: 'PENDING' } });
  return { ...file, ...set };
}

export function clearUpload(services: Services, file: FileRow): Promise<FileRow> {
  return updateUpload(services, file, { uploadId: undefined, uploadHasCrc32: undefined, joiningAt: undefined });
}

export function assertNoPendingCompletion({ clock }: Services, { joiningAt }: FileRow, cause?: unknown): void {
  if (joiningAt === undefined || clock.now() >= joiningAt + PENDING_COMPLETION_MS) return;
  throw new ApiError('unavailable', 'The store has not completed the upload yet.', { cause });
}

export async function reconcileFile(services: Services, file: FileRow): Promise<FileRow> {
  const object = await headObject(services.primary, getFileObjectKey(file));
  const [current] = await recordObjects(services, [{ file, object }]);
  if (object && current && !isStored(current)) {
    const detail = `The stored object does not match the size and checksum declared for file ${file.id}. Add the file again.`;
    throw new ApiError('checksum_mismatch', detail);
  }
  return current ?? file;
}

/**
 * Lists the stored parts. A missing upload is either completed, being completed, or aborted; an aborted one is cleared
 * so that it restarts.
 */
export async function inspectUpload(
  services: Services,
  file: FileRow,
): Promise<{ file: FileRow; parts?: StoredPart[] }> {
  if (!file.uploadId) return { file, parts: [] };
  const parts = await findParts(services.primary, { Key: getFileObjectKey(file), UploadId: file.uploadId });
  if (parts) return { file, parts };
  const current = await reconcileFile(services, file);
  if (isStored(current)) return { file: current, parts: [] };
  assertNoPendingCompletion(services, file);
  return { file: await clearUpload(services, file), parts: [] };
}
