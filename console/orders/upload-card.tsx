import type { VNode } from 'preact';
import { formatCount } from '../../client/format.ts';
import { hasCode, type Order, type OrderFile } from '../../client/index.ts';
import { canEditFiles, useSession } from '../session/session.ts';
import { Card } from '../ui/layout.tsx';
import { Notice } from '../ui/states.tsx';
import { DropZone } from '../upload/drop-zone.tsx';
import { DropZones } from '../upload/drop-zones.tsx';
import type { SelectedFile } from '../upload/selected-files.ts';
import { TransferBar } from '../upload/transfer-bar.tsx';
import { uploadToOrder } from '../upload/upload-to-order.ts';
import { useTransfer } from './use-transfer.ts';

export function UploadCard({ order }: { order: Order }): VNode | null {
  const session = useSession();
  const { transfer, missingFiles } = useTransfer(order);
  const kind = canEditFiles(session.caller, order) ? session.kinds.find(({ name }) => name === order.kind) : undefined;
  const uploadFiles = (files: SelectedFile[], replaced?: OrderFile[]): unknown =>
    uploadToOrder(session, order.id, files, replaced);
  const awaitsFiles = missingFiles.length > 0 && !transfer.active;
  // During an upload only empty slots accept files; any other drop would be matched against an incomplete file list.
  const showsZones = kind && (!transfer.active || order.missingSlots.length > 0);
  if (!kind && missingFiles.length === 0 && !transfer.active) return null;
  return (
    <Card title={awaitsFiles || transfer.active || order.fileCount === 0 ? 'Upload' : 'Add files'}>
      <TransferBar transfer={transfer} />
      {awaitsFiles && (
        <Notice tone="warning">
          Waiting for {formatCount(missingFiles.length, 'file')}. Choose the same files or folder to carry on: what has
          arrived is not sent again.
        </Notice>
      )}
      {showsZones && (
        <DropZones kind={kind} existingFiles={order.files} missingFiles={missingFiles} onFiles={uploadFiles} />
      )}
      {!kind && awaitsFiles && (
        <DropZone
          title="Drop files or a folder here"
          hint="Only the files listed below are taken"
          onFiles={uploadFiles}
        />
      )}
    </Card>
  );
}

/** Replaces `UploadCard`, and with it the transfer's error, once the order has left WAITING. */
export function RefusedUploadNotice({ order }: { order: Order }): VNode | null {
  const { error } = useTransfer(order).transfer.state.value;
  if (!order.confirmedAt || !hasCode(error, 'wrong_state')) return null;
  return (
    <Notice tone="danger">
      The files that you chose last were not added, because the order had just been confirmed. It has only the files
      listed below.
    </Notice>
  );
}
