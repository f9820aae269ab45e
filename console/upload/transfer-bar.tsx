import type { VNode } from 'preact';
import { formatBytes, formatDuration } from '../../client/format.ts';
import type { Progress } from '../../client/index.ts';
import { useSession } from '../session/session.ts';
import { useStore } from '../state/store.ts';
import { Button } from '../ui/button.tsx';
import { formatError, toCreditError } from '../ui/error-messages.ts';
import { Notice } from '../ui/states.tsx';
import type { Transfer } from './transfer.ts';

function sumProgress(uploads: (Progress | undefined)[], field: 'sentBytes' | 'totalBytes' | 'bytesPerSecond'): number {
  return uploads.reduce((sum, progress) => sum + (progress?.[field] ?? 0), 0);
}

export function TransferBar({ transfer }: { transfer: Transfer }): VNode | null {
  const { uploads, paused, retriedError, error } = useStore(transfer.state);
  const { caller } = useSession();
  const errorNotice = error ? (
    <Notice tone="danger">{formatError(toCreditError(error, 'upload', caller))}</Notice>
  ) : null;
  if (uploads.length === 0) return errorNotice;
  const [sentBytes, totalBytes] = [sumProgress(uploads, 'sentBytes'), sumProgress(uploads, 'totalBytes')];
  const bytesPerSecond = paused ? 0 : sumProgress(uploads, 'bytesPerSecond');
  const stage = uploads.some(Boolean) ? 'Uploading' : 'Checking files';
  return (
    <>
      {errorNotice}
      <div class="transfer">
        <div>
          <strong role="status">{paused ? 'Paused' : stage}</strong>
          <small>
            {totalBytes > 0 && `${formatBytes(sentBytes)} of ${formatBytes(totalBytes)}`}
            {bytesPerSecond > 0 &&
              ` · ${formatBytes(bytesPerSecond)}/s · ${formatDuration((totalBytes - sentBytes) / bytesPerSecond)} left`}
          </small>
        </div>
        <div class="row">
          <Button icon={paused ? 'play' : 'pause'} onClick={() => transfer.togglePause()}>
            {paused ? 'Resume' : 'Pause'}
          </Button>
          <Button variant="quiet" onClick={() => transfer.stop()}>
            Stop
          </Button>
        </div>
        <progress aria-label="Upload" max={totalBytes || 1} value={sentBytes} />
        {retriedError && <small>{formatError(retriedError)} Trying again…</small>}
      </div>
    </>
  );
}
