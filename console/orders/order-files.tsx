import type { VNode } from 'preact';
import { formatNumber } from '../../client/format.ts';
import type { Order, OrderFile } from '../../client/index.ts';
import { canEditFiles, useSession } from '../session/session.ts';
import { ActionButton } from '../ui/action-button.tsx';
import { Badge } from '../ui/badge.tsx';
import { formatError, toCreditError } from '../ui/error-messages.ts';
import { FileTable } from '../ui/file-table.tsx';
import { Card, Json } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, getId } from '../ui/table.tsx';
import { showErrorToast } from '../ui/toasts.tsx';
import { FileButton } from '../upload/file-button.tsx';
import type { SelectedFile } from '../upload/selected-files.ts';
import { disableAutoConfirm, uploadToOrder } from '../upload/upload-to-order.ts';
import { DownloadAllButton } from './download-all.tsx';
import { FileStatus } from './file-status.tsx';
import { useRejectionReasons } from './inspection.tsx';
import { startDownload } from './start-download.ts';
import { useTransfer } from './use-transfer.ts';

interface FileProps {
  order: Order;
  file: OrderFile;
}

/** The store serves the file as an attachment, from its own origin. */
function DownloadButton({ order, file }: FileProps): VNode | null {
  const { api, caller } = useSession();
  if (file.status !== 'STORED') return null;
  const downloadFile = async (): Promise<void> => {
    const { url } = await api.getDownload(order.id, file.id).catch((error: unknown) => {
      // A plain Error, because a failed read needs no advice on whether it was applied.
      throw new Error(formatError(toCreditError(error, 'download', caller)));
    });
    startDownload(url, () => showErrorToast(new Error(`"${file.name}" could not be downloaded. Try again.`)));
  };
  return <ActionButton variant="quiet" icon="download" label={`Download ${file.name}`} action={downloadFile} />;
}

function EditButtons({ order, file, isRejected }: FileProps & { isRejected: boolean }): VNode {
  const session = useSession();
  const replaceFile = (files: SelectedFile[]): unknown =>
    uploadToOrder(
      session,
      order.id,
      files.map((selectedFile) => ({ ...selectedFile, slot: file.slot })),
      [file],
    );
  const removeFile = async (idempotencyKey: string): Promise<void> => {
    await disableAutoConfirm(session, order);
    await session.api.editFiles(order.id, { remove: [file.id], idempotencyKey });
  };
  return (
    <>
      <FileButton
        variant={isRejected ? undefined : 'quiet'}
        icon="swap"
        label={`Replace ${file.name}`}
        mode="file"
        onFiles={replaceFile}
      >
        {isRejected && 'Replace'}
      </FileButton>
      <ActionButton variant="quiet" icon="close" label={`Remove ${file.name}`} action={removeFile} />
    </>
  );
}

export function OrderFiles({ order }: { order: Order }): VNode {
  const { caller } = useSession();
  const { transfer, missingFiles } = useTransfer(order);
  const rejectionReasons = useRejectionReasons(order);
  // The table is paginated, so the files that need the customer come first, except while an upload would reorder them.
  const urgentFiles = new Set([
    ...order.files.filter(({ id }) => rejectionReasons.has(id)),
    ...(transfer.active ? [] : missingFiles),
  ]);
  const files = [...urgentFiles.union(new Set(order.files))];
  const isEditable = order.status === 'WAITING' && canEditFiles(caller, order) && !transfer.active;
  const replicatedCount = files.filter(({ replication }) => replication?.status === 'REPLICATED').length;
  const columns: Column<OrderFile>[] = [
    {
      title: 'Status',
      class: rejectionReasons.size > 0 ? 'secondary' : undefined,
      cell: (file) =>
        rejectionReasons.has(file.id) ? (
          <Badge tone="danger">Rejected</Badge>
        ) : (
          <FileStatus file={file} progress={transfer.getProgress(file)} />
        ),
    },
    {
      title: 'Actions',
      class: 'actions',
      cell: (file) => (
        <>
          <DownloadButton order={order} file={file} />
          {isEditable && <EditButtons order={order} file={file} isRejected={rejectionReasons.has(file.id)} />}
        </>
      ),
    },
  ];
  if (files.length === 0)
    return (
      <Card title="Files" flush>
        <Empty icon="orders" title={order.purgedAt ? 'The files have been deleted' : 'No files yet'} />
      </Card>
    );
  const summary = `${formatNumber(files.length - missingFiles.length)} of ${formatNumber(files.length)} uploaded · ${formatNumber(replicatedCount)} replicated`;
  return (
    <Card
      title="Files"
      flush
      actions={
        <>
          <small>{summary}</small>
          <DownloadAllButton order={order} set="files" />
        </>
      }
    >
      <FileTable files={files} columns={columns} getKey={getId} getProblem={({ id }) => rejectionReasons.get(id)} />
    </Card>
  );
}

export function OrderResults({ order }: { order: Order }): VNode | null {
  const { results, result } = order;
  if (results.length === 0 && result === undefined) return null;
  const columns: Column<OrderFile>[] = [
    { title: 'Status', cell: (file) => <FileStatus file={file} /> },
    { title: 'Actions', class: 'actions', cell: (file) => <DownloadButton order={order} file={file} /> },
  ];
  return (
    <Card title="Results" flush actions={<DownloadAllButton order={order} set="results" />}>
      {results.length > 0 && <FileTable files={results} columns={columns} getKey={getId} />}
      {result !== undefined && (
        <div class="padded">
          <Json value={result} />
        </div>
      )}
    </Card>
  );
}
