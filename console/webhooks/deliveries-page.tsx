import type { VNode } from 'preact';
import type { Delivery, DeliveryAttempt, Webhook } from '../../client/index.ts';
import { OrderLink } from '../orders/links.tsx';
import { buildRouteHref, navigateTo } from '../session/router.ts';
import { useSession } from '../session/session.ts';
import { useLoad } from '../state/use-load.ts';
import { ActionButton } from '../ui/action-button.tsx';
import { ApiTable } from '../ui/api-table.tsx';
import { StatusBadge } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Json, Page } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, getId } from '../ui/table.tsx';
import { Time } from '../ui/time.tsx';
import { WebhookBadge, WebhookNotice, WebhookToggle } from './webhook-state.tsx';
import { renderSecret } from './webhooks-page.tsx';

const POLL_MS = 3000;

const formatResponse = (attempt?: DeliveryAttempt): string | undefined =>
  attempt?.statusCode ? `HTTP ${attempt.statusCode}` : attempt?.error;

function EventDetails({ delivery: { event, log, nextRetryAt } }: { delivery: Delivery }): VNode {
  return (
    <details>
      <summary>{event.type}</summary>
      {log.map((attempt) => (
        <small key={attempt.at}>
          <Time at={attempt.at} />: {formatResponse(attempt)}
        </small>
      ))}
      {nextRetryAt && (
        <small>
          Next retry <Time at={nextRetryAt} />
        </small>
      )}
      <Json value={event} />
    </details>
  );
}

function WebhookActions({ webhook }: { webhook: Webhook }): VNode {
  const { api } = useSession();
  const { id } = webhook;
  return (
    <>
      <WebhookToggle webhook={webhook} />
      <DialogButton
        title="Rotate secret"
        submitLabel="Rotate"
        action={(_form, idempotencyKey) => api.rotateWebhookSecret(id, { idempotencyKey })}
        renderResult={renderSecret}
      >
        <p>Deliveries will be signed with a new secret. The old one stays valid for a day.</p>
      </DialogButton>
      <DialogButton
        title="Delete webhook"
        submitLabel="Delete for good"
        danger
        action={(_form, idempotencyKey) => api.deleteWebhook(id, { idempotencyKey }).then(() => navigateTo('webhooks'))}
      >
        <p>Nothing more is sent to this endpoint.</p>
      </DialogButton>
    </>
  );
}

export function DeliveriesPage({ id }: { id: string }): VNode {
  const { api } = useSession();
  const webhook = useLoad(api.listWebhooks, [], () => POLL_MS).data?.items.find((candidate) => candidate.id === id);
  const columns: Column<Delivery>[] = [
    { title: 'Event', class: 'main', cell: (delivery) => <EventDetails delivery={delivery} /> },
    { title: 'Order', class: 'secondary', cell: ({ event }) => <OrderLink id={event.data.orderId} /> },
    { title: 'Status', cell: ({ status }) => <StatusBadge status={status} /> },
    { title: 'Last response', class: 'secondary', cell: ({ log }) => formatResponse(log.at(-1)) },
    { title: 'Attempts', class: 'number secondary', cell: ({ attempts }) => attempts },
    { title: 'Raised', class: 'number secondary', cell: ({ createdAt }) => <Time at={createdAt} /> },
    {
      title: 'Actions',
      class: 'actions',
      cell: (delivery) => (
        <ActionButton
          disabled={webhook?.enabled === false}
          action={(idempotencyKey) => api.replayDelivery(id, delivery.id, { idempotencyKey })}
          successMessage="The event will be sent again."
        >
          Replay
        </ActionButton>
      ),
    },
  ];
  return (
    <Page
      title="Deliveries"
      description={webhook?.url}
      back={{ href: buildRouteHref('webhooks'), label: 'Webhooks' }}
      badge={webhook && <WebhookBadge webhook={webhook} />}
      actions={webhook && <WebhookActions webhook={webhook} />}
    >
      {webhook && <WebhookNotice webhook={webhook} />}
      <div class="card flush">
        <ApiTable
          fetchPage={(query) => api.listDeliveries(id, query)}
          columns={columns}
          getKey={getId}
          pollMs={POLL_MS}
          empty={
            <Empty icon="bolt" title="Nothing has been sent yet">
              The next event will appear here.
            </Empty>
          }
        />
      </div>
    </Page>
  );
}
