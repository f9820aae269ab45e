import type { VNode } from 'preact';
import type { FileProgress, OrderFile, Replication } from '../../client/index.ts';
import { Badge, StatusBadge } from '../ui/badge.tsx';

export function ReplicationBadge({ replication: { status, parked, restoring } }: { replication: Replication }): VNode {
  if (parked) return <Badge tone="warning">Parked</Badge>;
  switch (status) {
    case 'PENDING':
      return <Badge tone="info">{restoring ? 'Restoring' : 'Copying'}</Badge>;
    case 'FAILED':
      return <Badge tone="danger">Copy failed</Badge>;
    case 'RETRYING':
    case 'REPLICATED':
      return <StatusBadge status={status} />;
  }
}

export function FileStatus({ file, progress }: { file: OrderFile; progress?: FileProgress }): VNode {
  if (file.replication) return <ReplicationBadge replication={file.replication} />;
  if (file.status === 'STORED' || progress?.stored) return <Badge tone="info">Uploaded</Badge>;
  if (!progress) return <Badge>Not uploaded</Badge>;
  return <progress aria-label={`Upload of ${file.name}`} max={file.size || 1} value={progress.sentBytes} />;
}
