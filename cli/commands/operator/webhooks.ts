import type { Command } from 'commander';
import { type Delivery, type EventType, eventTypes, type Webhook } from '../../../contract/types/events.ts';
import { printDiagnostic } from '../../terminal.ts';
import { addListCommand, createAdminClient, type ListFlags, type OutputFlags } from './command.ts';
import { addMutationCommand, type MutationFlags, runMutation } from './mutation.ts';
import { type Columns, printList, printOutcome, printRecord } from './output.ts';

const webhookColumns: Columns<Webhook> = {
  id: (webhook) => webhook.id,
  state: (webhook) => (webhook.enabled ? 'enabled' : `disabled (${webhook.disabledReason})`),
  'disabled since': (webhook) => webhook.disabledAt,
  'failing since': (webhook) => webhook.failingSince,
  events: (webhook) => webhook.events?.join(',') ?? 'all',
  created: (webhook) => webhook.createdAt,
  url: (webhook) => webhook.url,
};

const deliveryColumns: Columns<Delivery> = {
  event: (delivery) => delivery.id,
  type: (delivery) => delivery.event.type,
  order: (delivery) => delivery.event.data.orderId,
  status: (delivery) => delivery.status,
  attempts: (delivery) => delivery.attempts,
  'next retry': (delivery) => delivery.nextRetryAt,
  'last response': ({ log }) => log.at(-1)?.statusCode ?? log.at(-1)?.error,
};

const parseCommaList = (text: string, previous: string[] = []): string[] => [
  ...previous,
  ...text.trim().split(/[\s,]+/),
];

function printSecret(webhook: Webhook & { secret: string }, flags: OutputFlags): void {
  printRecord(webhook, { ...webhookColumns, secret: () => webhook.secret }, flags);
  printDiagnostic('Save the secret now: it is not shown again.');
}

export function addWebhookCommands(webhooks: Command): void {
  const buildUpdateAction =
    (enabled: boolean) =>
    async (id: string, flags: MutationFlags): Promise<void> => {
      const webhook = await runMutation(flags, (options) =>
        createAdminClient().updateWebhook(id, { enabled, ...options }),
      );
      printRecord(webhook, webhookColumns, flags);
      printDiagnostic(
        'Events raised while it is disabled are logged as FAILED. Once it is enabled, `tollgate webhooks replay` sends one again.',
      );
    };

  addMutationCommand(webhooks, 'add <url>', 'send events to an endpoint')
    .option('--events <types>', `a comma-separated subset of ${eventTypes.join(', ')} (default: all)`, parseCommaList)
    .action(async (url: string, flags: MutationFlags & { events?: EventType[] }) =>
      printSecret(
        await runMutation(flags, (options) =>
          createAdminClient().createWebhook({ url, events: flags.events, ...options }),
        ),
        flags,
      ),
    );
  addListCommand(webhooks, 'list', 'list endpoints').action((flags: ListFlags) =>
    printList(createAdminClient().paginate('listWebhooks'), webhookColumns, flags),
  );
  addMutationCommand(webhooks, 'disable <webhook>', 'suspend deliveries to an endpoint').action(
    buildUpdateAction(false),
  );
  addMutationCommand(webhooks, 'enable <webhook>', 'resume deliveries to an endpoint').action(buildUpdateAction(true));
  addMutationCommand(webhooks, 'remove <webhook>', 'stop sending to an endpoint').action(
    async (id: string, flags: MutationFlags) => {
      await runMutation(flags, (options) => createAdminClient().deleteWebhook(id, options));
      printOutcome({ id, removed: true }, `Removed ${id}.`, flags);
    },
  );
  addMutationCommand(webhooks, 'rotate <webhook>', 'generate a new signing secret').action(
    async (id: string, flags: MutationFlags) =>
      printSecret(await runMutation(flags, (options) => createAdminClient().rotateWebhookSecret(id, options)), flags),
  );
  addListCommand(webhooks, 'deliveries <webhook>', 'list deliveries, newest first').action(
    (id: string, flags: ListFlags) =>
      printList(createAdminClient().paginate('listDeliveries', id), deliveryColumns, flags),
  );
  addMutationCommand(webhooks, 'replay <webhook> <event>', 'deliver an event again').action(
    async (id: string, eventId: string, flags: MutationFlags) =>
      printRecord(
        await runMutation(flags, (options) => createAdminClient().replayDelivery(id, eventId, options)),
        deliveryColumns,
        flags,
      ),
  );
}
