import type { Command } from 'commander';
import { formatCount } from '../../../client/format.ts';
import {
  type FormerReplica,
  type ReplicatedFile,
  type ReplicationHealth,
  type ReplicationStatus,
  replicationStatuses,
} from '../../../contract/types/replication.ts';
import { CliError, exitCodes } from '../../errors.ts';
import { printDiagnostic, printLine } from '../../terminal.ts';
import { addJsonCommand, addListCommand, createAdminClient, type ListFlags, type OutputFlags } from './command.ts';
import { addMutationCommand, type MutationFlags, runMutation } from './mutation.ts';
import { type Columns, formatCause, printList, printOutcome, printRecord, printTable } from './output.ts';

const FAILURES_IN_STATUS = 10;

const formatFileCount = (files: number, health: ReplicationHealth): string =>
  `${files}${health.countsAreLowerBounds ? '+' : ''}`;

const healthFields: Columns<ReplicationHealth> = {
  backlog: (health) => formatFileCount(health.backlog, health),
  oldest: (health) => (health.backlog > 0 ? `${health.oldestSeconds} s` : undefined),
  failed: (health) => formatFileCount(health.failed, health),
  breaker: ({ breaker }) => (breaker.since ? `${breaker.state} since ${breaker.since}` : breaker.state),
  cause: ({ breaker }) => formatCause(breaker.cause),
  primary: ({ primaryBreaker }) =>
    primaryBreaker && `down since ${primaryBreaker.since}: ${formatCause(primaryBreaker.cause)}`,
  journal: ({ journal }) => `${journal.state}, ${journal.lagSeconds} s behind${journal.id ? ` (${journal.id})` : ''}`,
  'concurrency limit': (health) => health.concurrencyLimit,
  'last sweep': (health) => health.history.at(-1)?.at ?? 'never',
};

const fileColumns: Columns<ReplicatedFile> = {
  order: (file) => file.orderId,
  file: (file) => file.fileId,
  status: ({ replication }) => (replication.parked ? `${replication.status} (parked)` : replication.status),
  attempts: (file) => file.replication.attempts,
  'next retry': (file) => file.replication.nextRetryAt,
  cause: (file) => formatCause(file.replication.lastError),
  name: (file) => file.name,
};

function formatFormerReplica(
  { bucket, endpoint, replacedAt, remainingFiles }: FormerReplica,
  uncopiedCount: number,
): string {
  const reason = remainingFiles > 0 ? `: it holds the only replica of ${formatCount(remainingFiles, 'file')}` : '';
  const advice =
    remainingFiles + uncopiedCount > 0
      ? `Keep it until no file is in the backlog or FAILED${reason}. Then empty it yourself`
      : 'Empty it yourself';
  return (
    `warning: ${bucket} at ${endpoint ?? 'Amazon S3'} was the replica until ${replacedAt}, and Tollgate no longer purges it. ` +
    `${advice}, unless it is the current replica under another address.`
  );
}

async function printStatus(flags: OutputFlags): Promise<void> {
  const tollgate = createAdminClient();
  const [health, { items: failures }] = await Promise.all([
    tollgate.getReplicationHealth(),
    tollgate.listReplication({ status: 'FAILED', limit: FAILURES_IN_STATUS }),
  ]);
  printRecord({ ...health, failures }, healthFields, flags);
  for (const former of health.formerReplicas ?? [])
    printDiagnostic(formatFormerReplica(former, health.backlog + health.failed));
  if (flags.json || failures.length === 0) return;
  printLine('');
  printTable(failures, fileColumns);
}

async function retryReplication(
  orderId: string | undefined,
  fileId: string | undefined,
  flags: MutationFlags & { all?: boolean },
): Promise<void> {
  if (Boolean(orderId) === Boolean(flags.all)) {
    throw new CliError('Expected either an order id or --all.', 'Add --help to see the usage.', exitCodes.usage);
  }
  const response = await runMutation(flags, (options) =>
    createAdminClient().retryReplication({ orderId, fileId, ...options }),
  );
  const suffix = response.more ? ' The rest will be requeued in batches.' : '';
  printOutcome(response, `Requeued ${formatCount(response.retried, 'file')}.${suffix}`, flags);
}

export function addReplicationCommands(replication: Command): void {
  addJsonCommand(replication, 'status', 'show the backlog, the breaker and the oldest failures').action(printStatus);
  addListCommand(replication, 'list', 'list stored files, oldest first')
    .option('--status <status>', replicationStatuses.join(', '))
    .action((flags: ListFlags & { status?: ReplicationStatus }) =>
      printList(createAdminClient().paginate('listReplication', { status: flags.status }), fileColumns, flags),
    );
  addMutationCommand(replication, 'retry [order] [file]', "requeue one file, or an order's FAILED files")
    .option('--all', 'every FAILED file')
    .action(retryReplication);
}
