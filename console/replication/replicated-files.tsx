import type { VNode } from 'preact';
import { formatCount } from '../../client/format.ts';
import { type ReplicatedFile, type ReplicationStatus, replicationStatuses } from '../../contract/types/replication.ts';
import { ReplicationBadge } from '../orders/file-status.tsx';
import { OrderLink } from '../orders/links.tsx';
import { routeParameters, setRouteParameters } from '../session/router.ts';
import { useSession } from '../session/session.ts';
import { useStore } from '../state/store.ts';
import { useLoad } from '../state/use-load.ts';
import { ActionButton } from '../ui/action-button.tsx';
import { ApiTable } from '../ui/api-table.tsx';
import { Card } from '../ui/layout.tsx';
import { Segmented } from '../ui/segmented.tsx';
import { Empty } from '../ui/states.tsx';
import type { Column } from '../ui/table.tsx';
import { Time } from '../ui/time.tsx';
import { showToast } from '../ui/toasts.tsx';

interface Props {
  failedCount: number;
  backlog: number;
}

/** These lists are polled with the health summary, whose interval depends on the backlog. */
const FOLLOWER_POLL_MS = Number.POSITIVE_INFINITY;

function RetryButton({ file }: { file?: ReplicatedFile }): VNode {
  const { api } = useSession();
  const retryReplication = async (idempotencyKey: string): Promise<void> => {
    const { retried, more } = await api.retryReplication({
      orderId: file?.orderId,
      fileId: file?.fileId,
      idempotencyKey,
    });
    showToast(`${formatCount(retried, 'file')} requeued.${more ? ' The rest will follow.' : ''}`);
  };
  return (
    <ActionButton icon="retry" label={file && `Retry ${file.name}`} action={retryReplication}>
      {file ? 'Retry' : 'Retry all failed'}
    </ActionButton>
  );
}

const columns: Column<ReplicatedFile>[] = [
  {
    title: 'File',
    class: 'main',
    cell: ({ name, replication: { lastError, nextRetryAt } }) => (
      <>
        <bdi>{name}</bdi>
        {lastError && (
          <small>
            {lastError.type}: {lastError.message}
          </small>
        )}
        {nextRetryAt && (
          <small>
            Next retry <Time at={nextRetryAt} />
          </small>
        )}
      </>
    ),
  },
  { title: 'Order', class: 'secondary', cell: ({ orderId }) => <OrderLink id={orderId} /> },
  { title: 'Status', cell: ({ replication }) => <ReplicationBadge replication={replication} /> },
  { title: 'Attempts', class: 'number secondary', cell: ({ replication }) => replication.attempts },
  { title: 'Stored', class: 'number secondary', cell: ({ storedAt }) => <Time at={storedAt} /> },
  {
    title: 'Actions',
    class: 'actions',
    cell: (file) => file.replication.status === 'FAILED' && <RetryButton file={file} />,
  },
];

/** `backlog` counts both PENDING and RETRYING files, so the second status needs a request of its own. */
function useMostUrgentStatus({ failedCount, backlog }: Props): ReplicationStatus {
  const { api } = useSession();
  const needsRequest = failedCount === 0 && backlog > 0;
  const { data: retryingPage } = useLoad(
    async (options) => (needsRequest ? api.listReplication({ status: 'RETRYING', limit: 1, ...options }) : undefined),
    [needsRequest],
    () => FOLLOWER_POLL_MS,
  );
  if (failedCount > 0) return 'FAILED';
  return retryingPage?.items.length ? 'RETRYING' : 'PENDING';
}

export function ReplicatedFiles({ failedCount, backlog }: Props): VNode {
  const { api } = useSession();
  const parameters = useStore(routeParameters);
  const selectedStatus = replicationStatuses.find((status) => status === parameters.status);
  const mostUrgentStatus = useMostUrgentStatus({ failedCount, backlog });
  const status = selectedStatus ?? mostUrgentStatus;
  const actions = (
    <>
      {failedCount > 0 && <RetryButton />}
      <Segmented
        label="Status"
        options={replicationStatuses}
        value={status}
        onChange={(status) => setRouteParameters({ status })}
      />
    </>
  );
  return (
    <Card title="Files" flush actions={actions}>
      <ApiTable
        key={status}
        pageParameter={`${status.toLowerCase()}Page`}
        fetchPage={(query) => api.listReplication({ status, ...query })}
        columns={columns}
        getKey={({ orderId, fileId }) => orderId + fileId}
        pollMs={FOLLOWER_POLL_MS}
        empty={<Empty icon="done" title={`No ${status.toLowerCase()} files`} />}
      />
    </Card>
  );
}
