import type { VNode } from 'preact';
import { type EventType, eventTypes, type Webhook } from '../../contract/types/events.ts';
import { buildRouteHref } from '../session/router.ts';
import { useSession } from '../session/session.ts';
import { ApiTable } from '../ui/api-table.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Checkbox, Field, getFormText } from '../ui/field.tsx';
import { Page } from '../ui/layout.tsx';
import { Secret } from '../ui/secret.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, getId } from '../ui/table.tsx';
import { Time } from '../ui/time.tsx';
import { WebhookBadge, WebhookHistory } from './webhook-state.tsx';

export const renderSecret = ({ secret }: { secret: string }): VNode => (
  <Secret label="Signing secret" value={secret}>
    Check each delivery against this secret, with any Standard Webhooks library.
  </Secret>
);

const columns: Column<Webhook>[] = [
  {
    title: 'Endpoint',
    class: 'main',
    cell: (webhook) => (
      <>
        <a href={buildRouteHref('webhooks', webhook.id)}>{webhook.url}</a>
        <small>{webhook.events?.join(', ') ?? 'Every event'}</small>
        <small>
          <WebhookHistory webhook={webhook} />
        </small>
      </>
    ),
  },
  { title: 'Status', cell: (webhook) => <WebhookBadge webhook={webhook} /> },
  { title: 'Created', class: 'number secondary', cell: ({ createdAt }) => <Time at={createdAt} /> },
];

function NewWebhookButton(): VNode {
  const { api } = useSession();
  const createWebhook = (form: FormData, idempotencyKey: string): Promise<{ secret: string }> => {
    const events = form.getAll('events') as EventType[];
    return api.createWebhook({
      url: getFormText(form, 'url'),
      events: events.length < eventTypes.length ? events : undefined,
      idempotencyKey,
    });
  };
  return (
    <DialogButton
      title="New webhook"
      button={{ variant: 'primary', icon: 'plus' }}
      submitLabel="Create webhook"
      action={createWebhook}
      renderResult={renderSecret}
    >
      <Field label="URL">
        <input name="url" type="url" required placeholder="https://" autocomplete="off" />
      </Field>
      <fieldset class="field">
        <legend>Events</legend>
        {eventTypes.map((type) => (
          <Checkbox key={type} name="events" value={type} checked>
            {type}
          </Checkbox>
        ))}
      </fieldset>
    </DialogButton>
  );
}

export function WebhooksPage(): VNode {
  const { api } = useSession();
  return (
    <Page
      title="Webhooks"
      description="Signed events, retried until they arrive. Open an endpoint to see its deliveries."
      actions={<NewWebhookButton />}
    >
      <div class="card flush">
        <ApiTable
          fetchPage={({ signal }) => api.listWebhooks({ signal })}
          columns={columns}
          getKey={getId}
          empty={
            <Empty icon="bolt" title="No webhooks yet">
              Add one to be notified when an order is confirmed, completes or fails.
            </Empty>
          }
        />
      </div>
    </Page>
  );
}
