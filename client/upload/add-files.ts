import type { OrderFile } from '../../contract/types/orders.ts';
import { remapFieldIndex } from '../api/field-errors.ts';
import { TollgateError } from '../errors.ts';
import { generateId } from '../ids.ts';
import type { UploadContext } from './context.ts';
import { declareFiles } from './declare.ts';
import { hasChecksum, matchFiles, requireMatches } from './match.ts';
import { preventChargeOnAbort, sendFiles, sendFilesToOrder } from './send-files.ts';

/** How many times one list of results may be dropped and added again. */
const MAX_RESULT_GENERATIONS = 100;

/** A stored file with no checksum may have different content under the same name and size. */
const isResumable = (file: OrderFile): boolean => file.status === 'PENDING' || hasChecksum(file);

/** Declaring does not read a multipart file, and one that cannot be read must fail before it replaces another. */
async function assertReadable(context: UploadContext): Promise<void> {
  for (const { source } of context.files.filter(({ crc32 }) => !crc32)) {
    await context.runStep((signal) => source.computeCrc32({ start: 0, sizeBytes: 1 }, signal));
  }
}

/** Files that the order already has, as after a failed call, are resumed. All other changes are one atomic edit. */
export async function addFiles(context: UploadContext, orderId: string, remove: string[] = []): Promise<OrderFile[]> {
  const declared = await declareFiles(context);
  await assertReadable(context);
  const order = await context.callApi((options) => context.api.getOrder(orderId, options));
  const retainedFiles = order.files.filter((file) => !remove.includes(file.id) && isResumable(file));
  const existingFiles = await matchFiles(context, retainedFiles, { exactSlot: true });
  const newIndexes = [...declared.keys()].filter((index) => !existingFiles[index]);
  // The key is generated here, so that a call which a pause interrupts is repeated under the same key.
  const edit = { add: declared.filter((_file, index) => !existingFiles[index]), remove, idempotencyKey: generateId() };
  // An edit that only removes files can itself confirm an `autoConfirm` order.
  const isRemovalOnly = edit.add.length === 0 && remove.length > 0;
  if (order.autoConfirm && isRemovalOnly) {
    preventChargeOnAbort(context, orderId, requireMatches(context, existingFiles));
  }
  const { added } = await context
    .callWithUploadRetries((options) => context.api.editFiles(orderId, { ...edit, ...options }))
    .catch((error: unknown) => {
      if (error instanceof TollgateError) error.field = remapFieldIndex(newIndexes, error.field);
      throw error;
    });
  if (added.length < edit.add.length) {
    throw new TollgateError('order_changed', `The added files were removed from order ${orderId}`);
  }
  const remoteFiles = existingFiles.map((file) => file ?? added.shift());
  const destination = { ...order, isNew: !existingFiles.some(Boolean) };
  return sendFilesToOrder(context, destination, requireMatches(context, remoteFiles));
}

/**
 * The API does not expose a result's lease, so a repeated call finds its results by a key derived from the files.
 * A key whose results have been dropped adds nothing, so the next generation's key is tried.
 */
export async function uploadResults(
  context: UploadContext,
  orderId: string,
  leaseToken?: string,
): Promise<OrderFile[]> {
  if (context.files.length === 0) return [];
  const files = await declareFiles(context);
  for (let generation = 0; generation < MAX_RESULT_GENERATIONS; generation++) {
    const request = {
      files,
      leaseToken,
      idempotencyKey: await context.hashText(JSON.stringify([leaseToken, generation, files])),
    };
    const { added } = await context.callWithUploadRetries((options) =>
      context.api.addResults(orderId, { ...request, ...options }),
    );
    if (added.length > 0) {
      const remoteFiles = await matchFiles(context, added, { exactSlot: true });
      return sendFiles(context, { id: orderId }, requireMatches(context, remoteFiles));
    }
  }
  throw new TollgateError(
    'wrong_state',
    `These results were dropped from order ${orderId} ${MAX_RESULT_GENERATIONS} times`,
  );
}
