import { makeZip } from 'client-zip';
import type { VNode } from 'preact';
import { createNetworkError } from '../../client/errors.ts';
import { formatNumber } from '../../client/format.ts';
import { type Order, type OrderFile, type Tollgate, TollgateError } from '../../client/index.ts';
import { withRetries } from '../../client/retry.ts';
import { MiB } from '../../contract/limits.ts';
import { useSession } from '../session/session.ts';
import { toCreditError } from '../ui/error-messages.ts';
import { ExportButton, type SetStatus, saveBlob } from '../ui/export-button.tsx';
import { assignArchivePaths } from './archive-paths.ts';

declare global {
  /** Only Chromium has it. */
  var showSaveFilePicker: ((options: { suggestedName: string }) => Promise<FileSystemFileHandle>) | undefined;
}

/** A larger archive is written straight to disk where possible, because a browser limits the total size of its Blobs. */
const MAX_BLOB_BYTES = 256 * MiB;
/** Per file. Higher than the session's, because one failed file discards the whole archive. */
const RETRIES = 6;

/** Each attempt signs a new URL, for whichever store has the file then. */
function fetchFile(api: Tollgate, orderId: string, file: OrderFile, signal: AbortSignal): Promise<Response> {
  const requestFile = async (): Promise<Response> => {
    const { url } = await api.getDownload(orderId, file.id, { signal, retries: 0 });
    const response = await fetch(url, { signal }).catch((cause: unknown) => {
      throw createNetworkError(url, cause);
    });
    if (response.ok) return response;
    throw new TollgateError('store_refused', `"${file.name}" could not be downloaded.`, { status: response.status });
  };
  return withRetries(requestFile, { retries: RETRIES, signal });
}

interface Props {
  order: Order;
  set: 'files' | 'results';
}

/** Saves one ZIP archive that keeps the files' directories. */
export function DownloadAllButton({ order, set }: Props): VNode | null {
  const { api, caller } = useSession();
  const files = order[set];
  if (files.length < 2 || files.some(({ status }) => status !== 'STORED')) return null;

  const saveArchive = async (signal: AbortSignal, setStatus: SetStatus): Promise<void> => {
    const suggestedName = `${order.id}-${set}.zip`;
    const isLarge = files.reduce((sum, { size }) => sum + size, 0) > MAX_BLOB_BYTES;
    const handle = isLarge ? await globalThis.showSaveFilePicker?.({ suggestedName }) : undefined;
    let fetchError: Error | undefined;
    async function* fetchEntries(): AsyncGenerator<{ name?: string; input: Response }> {
      const paths = assignArchivePaths(files.map(({ name }) => name));
      for (const [index, file] of files.entries()) {
        setStatus(`File ${formatNumber(index + 1)} of ${formatNumber(files.length)}`);
        const input = await fetchFile(api, order.id, file, signal).catch((error: unknown) => {
          fetchError = toCreditError(error, 'download', caller);
          throw fetchError;
        });
        yield { name: paths[index], input };
      }
    }
    const archive = makeZip(fetchEntries());
    try {
      if (handle) await archive.pipeTo(await handle.createWritable(), { signal });
      else saveBlob(await new Response(archive).blob(), suggestedName);
    } catch (cause) {
      // `Response.blob` replaces a stream's error with its own.
      throw fetchError ?? new Error('The connection failed, or the disk is full.', { cause });
    }
  };
  return (
    <ExportButton subject="archive" label={`Download all ${set}`} save={saveArchive}>
      Download all
    </ExportButton>
  );
}
