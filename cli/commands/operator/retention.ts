import { hash } from 'node:crypto';
import type { Command } from 'commander';
import { formatCount } from '../../../client/format.ts';
import type { CallOptions, RetentionAction, RetentionChange, Tollgate } from '../../../client/node/index.ts';
import { limits } from '../../../contract/limits.ts';
import { printJson, printLine } from '../../terminal.ts';
import { createAdminClient } from './command.ts';
import { addMutationCommand, type DestructiveFlags, runMutation } from './mutation.ts';
import { type Columns, printTable, withProgress } from './output.ts';

interface PlannedChange extends RetentionChange {
  /** Set once the change has been applied. */
  action?: RetentionAction;
}

const formatDeadline = (time?: string): string | undefined => (time && Date.parse(time) <= Date.now() ? 'now' : time);

const changeColumns: Columns<PlannedChange> = {
  order: (change) => change.orderId,
  kind: (change) => change.kind,
  ended: (change) => change.endedAt,
  'purge files': (change) => formatDeadline(change.purgeAt),
  'delete order': (change) => formatDeadline(change.deleteAt),
  action: (change) => change.action,
  account: (change) => change.accountId,
};

async function applyChanges(tollgate: Tollgate, changes: PlannedChange[], options: CallOptions): Promise<void> {
  for (let start = 0; start < changes.length; start += limits.pageItems) {
    const batch = changes.slice(start, start + limits.pageItems);
    const orderIds = batch.map(({ orderId }) => orderId);
    // A rerun lists only the remaining orders, so its batches differ and must not reuse a key.
    const idempotencyKey = hash('sha256', JSON.stringify([options.idempotencyKey, orderIds]));
    const { orders } = await tollgate.applyRetention({ ...options, orderIds, idempotencyKey });
    for (const change of batch) change.action = orders.find(({ orderId }) => orderId === change.orderId)?.action;
  }
}

async function applyRetention(flags: DestructiveFlags): Promise<void> {
  const tollgate = createAdminClient();
  const changes: PlannedChange[] = [];
  const formatSummary = (): string =>
    `The current settings shorten the retention of ${formatCount(changes.length, 'order')}; ` +
    `applied to ${changes.filter(({ action }) => action).length}.`;
  await withProgress(formatSummary, async () => {
    for await (const change of tollgate.paginate('listRetentionChanges', { limit: limits.pageItems })) {
      changes.push(change);
    }
    if (flags.yes) await runMutation(flags, (options) => applyChanges(tollgate, changes, options));
  });
  if (flags.json) return printJson({ applied: Boolean(flags.yes), orders: changes });
  printTable(changes, changeColumns);
  printLine(formatSummary());
  if (!flags.yes && changes.length > 0) printLine('Add --yes to apply them. Deletion is permanent.');
}

export function addRetentionCommands(retention: Command): void {
  addMutationCommand(retention, 'apply', 'apply shorter retentionDays and deleteAfterDays settings to ended orders')
    .option('--yes', 'apply them; otherwise only show what would be removed, and when')
    .action(applyRetention);
}
