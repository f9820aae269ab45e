import type { Order, OrderFile, UploadOptions } from '../../client/index.ts';
import { reportLateConfirmation } from '../orders/late-confirmation.ts';
import { canEditFiles, type Session } from '../session/session.ts';
import type { SelectedFile } from './selected-files.ts';
import { planUpload } from './upload-plan.ts';

/** Call before an edit. With `autoConfirm`, the edited order would be charged before the user has seen its price. */
export async function disableAutoConfirm({ api }: Session, { id, autoConfirm }: Order): Promise<void> {
  if (autoConfirm) await api.updateOrder(id, { autoConfirm: false });
}

/** Resumes the `files` that the order already declares and adds the others, removing `replaced`. */
export function uploadToOrder(
  session: Session,
  orderId: string,
  files: SelectedFile[],
  replaced: OrderFile[] = [],
): Promise<void> {
  const { api, caller, transfers } = session;
  const transfer = transfers.getOrCreate(orderId);
  // The API records a stored file shortly after this tab's PUT completes.
  const withProgress = (file: OrderFile): OrderFile =>
    transfer.getProgress(file)?.stored ? { ...file, status: 'STORED' } : file;

  // An aborted upload resolves only if its last file had already triggered `autoConfirm`.
  const startUpload = (
    selectedFiles: SelectedFile[],
    upload: (options: UploadOptions<SelectedFile>) => Promise<unknown>,
  ): unknown =>
    transfer.run(selectedFiles, async (options) => {
      await upload(options);
      if (!options.signal?.aborted) return;
      const order = await api.getOrder(orderId);
      if (order.confirmedAt) reportLateConfirmation(order);
    });

  return transfer.run(files, async ({ signal }) => {
    // The rendered order may be stale, and a file stored since then must not be treated as PENDING.
    const order = await api.getOrder(orderId, { signal });
    const isReplacement = replaced.length > 0;
    const existingFiles = (isReplacement ? replaced : order.files).map(withProgress);
    const { matchedFiles, newFiles, remove, errors } = await planUpload(
      files,
      existingFiles,
      { isReplacement, rejectedIds: order.inspection?.rejected?.map(({ fileId }) => fileId) ?? [] },
      (namedFiles) => api.matchFiles({ ...order, files: existingFiles }, { files: namedFiles, signal }),
    );
    if (newFiles[0] && !canEditFiles(caller, order))
      throw new Error(`"${newFiles[0].name}" is not one of this order's files.`);
    // Filling the empty slots of an `autoConfirm` draft is its intended use, so `autoConfirm` stays enabled.
    const fillsSlotsOnly =
      remove.length === 0 && newFiles.every(({ slot }) => slot && order.missingSlots.includes(slot));
    if (newFiles.length > 0 && !fillsSlotsOnly) await disableAutoConfirm(session, order);
    // Each upload below gets a new signal, which an earlier Stop or Sign out would not have aborted.
    signal?.throwIfAborted();
    if (matchedFiles.length > 0) startUpload(matchedFiles, (options) => api.upload(orderId, options));
    if (newFiles.length > 0) startUpload(newFiles, (options) => api.addFiles(orderId, { ...options, remove }));
    if (errors.length > 0) throw new Error(errors[0]);
  });
}
