import type { VNode } from 'preact';
import type { OrderTokenSummary } from '../../client/index.ts';
import { useSession } from '../session/session.ts';
import { ApiTable } from '../ui/api-table.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Card } from '../ui/layout.tsx';
import { type Column, getId } from '../ui/table.tsx';
import { Time } from '../ui/time.tsx';

export function OrderTokens({ orderId }: { orderId: string }): VNode {
  const { api } = useSession();
  const columns: Column<OrderTokenSummary>[] = [
    {
      title: 'Link',
      class: 'main',
      cell: ({ id, allowEdits }) => (
        <>
          {allowEdits ? 'Can change the files' : 'Cannot change the files'}
          <small class="id">{id}</small>
        </>
      ),
    },
    { title: 'Created', class: 'number secondary', cell: ({ createdAt }) => <Time at={createdAt} /> },
    { title: 'Works until', class: 'number secondary', cell: ({ expiresAt }) => <Time at={expiresAt} /> },
    {
      title: 'Actions',
      class: 'actions',
      cell: ({ id }) => (
        <DialogButton
          title="Revoke link"
          button={{ children: 'Revoke' }}
          submitLabel="Revoke for good"
          danger
          action={(_form, idempotencyKey) => api.revokeOrderToken(orderId, id, { idempotencyKey })}
        >
          <p>The link stops working within seconds. To give someone access again, use Share.</p>
        </DialogButton>
      ),
    },
  ];
  return (
    <Card title="Shared links" flush>
      <ApiTable
        fetchPage={(query) => api.listOrderTokens(orderId, query)}
        columns={columns}
        getKey={getId}
        empty={<p class="padded muted">No links to list.</p>}
      />
    </Card>
  );
}
