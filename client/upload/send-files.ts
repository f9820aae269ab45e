import type { OrderFile, UploadGrant } from '../../contract/types/orders.ts';
import { preventCharge } from '../api/confirm.ts';
import { assertAllUnchanged, type Destination, UploadAttempt } from './attempt.ts';
import { splitIntoChunks, splitIntoGroups, type UploadChunk } from './chunks.ts';
import type { LocalFile, UploadContext } from './context.ts';
import type { FileMatch } from './match.ts';
import { signUploads } from './url-batch.ts';

const MAX_ATTEMPTS = 3;
/** The server makes one ListParts request for each file. */
const MAX_FILES_LISTED_PER_CALL = 50;

async function listStoredParts(
  context: UploadContext,
  orderId: string,
  fileMatches: FileMatch[],
): Promise<Map<string, UploadGrant>> {
  const multipartMatches = fileMatches.filter(({ remote }) => remote.partSizeBytes && remote.status === 'PENDING');
  const presignedUploads = new Map<string, UploadGrant>();
  for (const group of splitIntoGroups(MAX_FILES_LISTED_PER_CALL, multipartMatches)) {
    const files = group.map(({ remote }) => ({ id: remote.id, parts: [], crc32s: [] }));
    const groupUploads = await context.callWithUploadRetries((options) =>
      signUploads(context.api, orderId, files, options),
    );
    for (const presignedUpload of groupUploads) presignedUploads.set(presignedUpload.id, presignedUpload);
  }
  return presignedUploads;
}

/** Also sets each file's progress to its stored bytes. */
function planChunks(
  fileMatches: FileMatch[],
  presignedUploads?: Map<string, UploadGrant>,
): Map<LocalFile, UploadChunk[]> {
  const plan = new Map<LocalFile, UploadChunk[]>();
  for (const match of fileMatches) {
    const { local, remote } = match;
    const presignedUpload = presignedUploads?.get(remote.id);
    const chunks = splitIntoChunks(match, presignedUpload?.storedParts);
    const stored = remote.status === 'STORED';
    // Another caller completed the file after it was matched. Completing it again compares its CRC32 with the local one.
    if (presignedUpload?.status === 'STORED') for (const chunk of chunks) chunk.stored = true;
    const sentBytes = chunks.reduce((sum, chunk) => sum + (stored || chunk.stored ? chunk.sizeBytes : 0), 0);
    Object.assign(local.progress, { stored, sentBytes });
    if (!stored) plan.set(local, chunks);
  }
  return plan;
}

const toStoredFiles = (fileMatches: FileMatch[]): OrderFile[] =>
  fileMatches.map(({ remote: { upload: _, ...file } }) => ({ ...file, status: 'STORED' }));

/** Uploads the chunks of these files that are not stored yet. */
export async function sendFiles(
  context: UploadContext,
  order: Destination,
  fileMatches: FileMatch[],
): Promise<OrderFile[]> {
  for (let attemptNumber = 1; ; attemptNumber++) {
    const unsentMatches = fileMatches.filter(({ local }) => !local.progress.stored);
    const presignedUploads =
      order.isNew && attemptNumber === 1 ? undefined : await listStoredParts(context, order.id, unsentMatches);
    const plan = planChunks(unsentMatches, presignedUploads);
    context.meter.start();
    const retryableError = await new UploadAttempt(context, order, plan).run();
    if (!retryableError) break;
    if (attemptNumber === MAX_ATTEMPTS) throw retryableError;
    context.onRetry?.(retryableError);
  }
  if (!order.autoConfirm) await context.runStep(() => assertAllUnchanged(context));
  context.meter.report();
  context.meter.stop();
  return toStoredFiles(fileMatches);
}

/** From now on, an abort either prevents the charge of an `autoConfirm` order or resolves to the stored files. */
export function preventChargeOnAbort(context: UploadContext, orderId: string, fileMatches: FileMatch[]): void {
  context.recoverFromAbort(async () => (await preventCharge(context.api, orderId)) && toStoredFiles(fileMatches));
}

/** Like `sendFiles`, but calls `preventChargeOnAbort` before the last request. */
export function sendFilesToOrder(
  context: UploadContext,
  order: Destination,
  fileMatches: FileMatch[],
): Promise<OrderFile[]> {
  const onLastRequest = (): void => preventChargeOnAbort(context, order.id, fileMatches);
  return sendFiles(context, { ...order, onLastRequest }, fileMatches);
}
