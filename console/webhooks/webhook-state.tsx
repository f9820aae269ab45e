import type { VNode } from 'preact';
import type { Webhook, WebhookDisabledReason } from '../../client/index.ts';
import { useSession } from '../session/session.ts';
import { Badge } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Notice } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';

const reasonTexts: Record<WebhookDisabledReason, string> = {
  gone: 'it returned 410 Gone',
  failing: 'it accepted nothing for three days',
  manual: 'an admin turned it off',
};

export function WebhookBadge({ webhook: { enabled, failingSince } }: { webhook: Webhook }): VNode {
  if (!enabled) return <Badge tone="danger">Disabled</Badge>;
  return failingSince ? <Badge tone="warning">Failing</Badge> : <Badge tone="success">Enabled</Badge>;
}

export function WebhookHistory({ webhook }: { webhook: Webhook }): VNode {
  const { disabledAt, disabledReason, failingSince } = webhook;
  return (
    <>
      {disabledAt && disabledReason && (
        <>
          Disabled <Time at={disabledAt} /> because {reasonTexts[disabledReason]}.{' '}
        </>
      )}
      {failingSince && (
        <>
          Failing since <Time at={failingSince} />.{' '}
        </>
      )}
    </>
  );
}

export function WebhookNotice({ webhook }: { webhook: Webhook }): VNode | null {
  if (webhook.enabled && !webhook.failingSince) return null;
  return (
    <Notice tone="warning">
      <WebhookHistory webhook={webhook} />
      {webhook.enabled
        ? 'Check the endpoint: it is disabled if it keeps failing.'
        : 'Nothing is sent. Enable it, then replay the failed events that you need.'}
    </Notice>
  );
}

export function WebhookToggle({ webhook: { id, enabled } }: { webhook: Webhook }): VNode {
  const { api } = useSession();
  const verb = enabled ? 'Disable' : 'Enable';
  return (
    // `key` closes an open dialog when `enabled` changes, which would otherwise submit the opposite change.
    <DialogButton
      key={verb}
      title={`${verb} webhook`}
      button={{ children: verb }}
      submitLabel={verb}
      action={(_form, idempotencyKey) => api.updateWebhook(id, { enabled: !enabled, idempotencyKey })}
    >
      <p>
        {enabled
          ? 'Nothing is sent until you enable it again. Events are listed as failed, and can be replayed.'
          : 'New events are sent again. Those that it missed are sent only if you replay them.'}
      </p>
    </DialogButton>
  );
}
