import { combineCrc32 } from '../../contract/crc32.ts';
import { type Part, splitIntoParts } from '../../contract/limits.ts';
import { isUploadUnusable } from '../aws/errors.ts';
import { oneOf } from '../aws/expressions.ts';
import {
  abortUpload,
  buildCompletedParts,
  createMultipartUpload,
  findMissingParts,
  listParts,
  type MultipartUpload,
} from '../aws/multipart.ts';
import { unquoteEtag } from '../aws/objects.ts';
import { getTransferTimeout, type OperationInput } from '../aws/store.ts';
import { forEachUntilError } from '../lib/concurrency.ts';
import { digestValues } from '../lib/digest.ts';
import { getErrorName, SupersededError, VerificationError } from '../lib/errors.ts';
import { ACTIVE_COPY_STATUSES, type CopyProgress } from '../model/copy.ts';
import type { Transfer } from './transfer.ts';

/** The CRC32 and MD5 of a part that was copied through the function, and the incremental hash state after it. */
export type PartDigest = Pick<CopyProgress, 'crc32' | 'hashState'> & { md5?: string };

export interface PartCopyStrategy {
  name: CopyProgress['method'];
  partSizeBytes: number;
  createInput: Partial<OperationInput<'CreateMultipartUpload'>>;
  /** Called in the order of the parts. */
  copyPart(upload: MultipartUpload, part: Part): Promise<PartDigest>;
  /** Verifies the whole file before completion, and returns the checksum fields for the store to verify. */
  buildCompletionInput(crc32: number): Partial<OperationInput<'CompleteMultipartUpload'>>;
}

const PART_CONCURRENCY = 6;
const CHECKPOINT_INTERVAL_MS = 2000;

const extendMd5Chain = (chain: string | undefined, md5: string | undefined): string => digestValues(chain, md5);

async function saveCheckpoint(
  { services, file }: Transfer,
  copyUploadId?: string,
  progress?: CopyProgress,
): Promise<void> {
  const set = { copyUploadId, progress, hashCheckpoints: undefined };
  // The second value lets the SDK's retry of this write succeed after a lost response.
  const expectedUploadId = file.copyUploadId ? oneOf([file.copyUploadId, copyUploadId ?? '']) : undefined;
  const when = { copyUploadId: expectedUploadId, copyStatus: oneOf(ACTIVE_COPY_STATUSES) };
  if (!(await services.table.write({ update: file, set, when }))) throw new SupersededError();
  Object.assign(file, set);
}

async function discardParts(transfer: Transfer): Promise<void> {
  const { file, to, key } = transfer;
  if (!file.copyUploadId) return;
  await abortUpload(to, { Key: key, UploadId: file.copyUploadId });
  await saveCheckpoint(transfer);
}

async function resumeOrCreateUpload(
  transfer: Transfer,
  strategy: PartCopyStrategy,
): Promise<{ upload: MultipartUpload; progress: CopyProgress }> {
  const { file, to, key: Key } = transfer;
  if (file.copyUploadId && file.progress?.method === strategy.name) {
    return { upload: { Key, UploadId: file.copyUploadId }, progress: file.progress };
  }
  await discardParts(transfer);
  const upload = {
    Key,
    UploadId: await createMultipartUpload(to, { ...strategy.createInput, Key, ContentType: file.contentType }),
  };
  const progress: CopyProgress = { method: strategy.name, parts: 0, crc32: 0 };
  await saveCheckpoint(transfer, upload.UploadId, progress).catch(async (error: unknown) => {
    await abortUpload(to, upload);
    throw error;
  });
  return { upload, progress };
}

/** Copies the parts after `resumed`. On any error, the contiguous prefix of copied parts is checkpointed first. */
async function copyRemainingParts(
  transfer: Transfer,
  strategy: PartCopyStrategy,
  upload: MultipartUpload,
  plan: Part[],
  resumed: CopyProgress,
): Promise<CopyProgress> {
  const { clock } = transfer.services;
  const copiedParts = new Map<number, PartDigest>();
  let progress = resumed;
  let savedAt = clock.now();

  function advanceProgress(): void {
    for (let part = plan[progress.parts]; part && copiedParts.has(part.number); part = plan[progress.parts]) {
      const digest = copiedParts.get(part.number);
      const crc32 = combineCrc32(progress.crc32, digest?.crc32 ?? 0, part.sizeBytes);
      const md5Chain = extendMd5Chain(progress.md5Chain, digest?.md5);
      progress = { method: strategy.name, parts: part.number, crc32, hashState: digest?.hashState, md5Chain };
    }
  }

  async function copyPart(part: Part): Promise<void> {
    copiedParts.set(part.number, await strategy.copyPart(upload, part));
    advanceProgress();
    if (clock.now() - savedAt < CHECKPOINT_INTERVAL_MS) return;
    savedAt = clock.now();
    await saveCheckpoint(transfer, upload.UploadId, progress);
  }

  try {
    await forEachUntilError(plan.slice(resumed.parts), copyPart, PART_CONCURRENCY);
  } finally {
    if (progress !== transfer.file.progress) await saveCheckpoint(transfer, upload.UploadId, progress);
  }
  return progress;
}

/**
 * A multipart copy that later invocations can resume. `etagsAreMd5s` is true if each part's ETag is the MD5 of the
 * bytes that were sent for it.
 */
export async function copyMultipart(
  transfer: Transfer,
  strategy: PartCopyStrategy,
): Promise<{ etag: string; etagsAreMd5s: boolean }> {
  const { file, to } = transfer;
  const plan = splitIntoParts(file.size, strategy.partSizeBytes);
  const { upload, progress } = await resumeOrCreateUpload(transfer, strategy);
  try {
    const { crc32, md5Chain } = await copyRemainingParts(transfer, strategy, upload, plan, progress);
    const stored = await listParts(to, upload);
    if (findMissingParts(plan, stored).length > 0)
      throw new VerificationError(`The ${to.name} store lost parts of the copy.`);
    const completion = {
      ...upload,
      ...strategy.buildCompletionInput(crc32),
      MultipartUpload: buildCompletedParts(stored),
    };
    const { ETag } = await to.send('CompleteMultipartUpload', completion, getTransferTimeout(file.size));
    const etagChain = stored.reduce<string | undefined>(
      (chain, part) => extendMd5Chain(chain, unquoteEtag(part.ETag).toLowerCase()),
      undefined,
    );
    return { etag: unquoteEtag(ETag), etagsAreMd5s: etagChain === md5Chain };
  } catch (error) {
    if (!isUploadUnusable(error) && !(error instanceof VerificationError)) throw error;
    const hasUploadExpired = getErrorName(error) === 'NoSuchUpload' && file.progress === progress;
    await discardParts(transfer);
    if (hasUploadExpired || error instanceof VerificationError) throw error;
    // Counts as a failed attempt, so that a copy whose completion always fails does not restart indefinitely.
    throw new VerificationError(`The ${to.name} store rejected the parts: ${getErrorName(error)}.`, { cause: error });
  }
}
