import { formatBytes, formatCount } from '../../../client/format.ts';
import type { Account, Tollgate } from '../../../client/node/index.ts';
import { limits } from '../../../contract/limits.ts';
import { CliError, exitCodes } from '../../errors.ts';
import { pollUntil } from '../../poll.ts';
import { printDiagnostic } from '../../terminal.ts';
import { printAccount } from './account-output.ts';
import { createAdminClient } from './command.ts';
import { type DestructiveFlags, runMutation } from './mutation.ts';

/** The command stops waiting once no order has been deleted for this long. */
const IDLE_TIMEOUT_MS = 600_000;

async function countOrders(
  tollgate: Tollgate,
  accountId: string,
  signal?: AbortSignal,
): Promise<{ orderCount: number; inputBytes: number }> {
  const totals = { orderCount: 0, inputBytes: 0 };
  const query = { accountId, files: false, limit: limits.pageItems, signal };
  for await (const { totalBytes, purgedAt } of tollgate.paginate('listOrders', query)) {
    totals.orderCount++;
    if (!purgedAt) totals.inputBytes += totalBytes;
  }
  return totals;
}

async function waitForErasure(tollgate: Tollgate, id: string, signal?: AbortSignal): Promise<Account> {
  let remainingCount = Infinity;
  let deadline = Date.now() + IDLE_TIMEOUT_MS;
  async function pollAccount(): Promise<Account> {
    const account = await tollgate.getAccount(id, { signal });
    if (account.erasure !== 'running') return account;
    const { orderCount } = await countOrders(tollgate, id, signal);
    if (orderCount < remainingCount) deadline = Date.now() + IDLE_TIMEOUT_MS;
    remainingCount = orderCount;
    printDiagnostic(`Erasing ${id}: ${formatCount(orderCount, 'order')} left.`);
    return account;
  }
  return pollUntil(pollAccount, ({ erasure }) => erasure !== 'running', { getDeadline: () => deadline, signal });
}

export async function eraseAccount(id: string, flags: DestructiveFlags): Promise<void> {
  const tollgate = createAdminClient();
  const [{ balance }, { orderCount, inputBytes }] = await Promise.all([
    tollgate.getAccount(id),
    countOrders(tollgate, id),
  ]);
  printDiagnostic(
    `Erasing ${id} permanently deletes ${formatCount(orderCount, 'order')} (${formatBytes(inputBytes)} of inputs, ` +
      "and all results) from both stores, its keys and tokens, and its ledger's notes, kinds and units. " +
      `Its balance of ${balance} and the ledger's amounts remain.`,
  );
  if (!flags.yes) throw new CliError('Nothing was erased.', 'Add --yes to erase the account.', exitCodes.usage);
  const account = await runMutation(flags, async (options) => {
    await tollgate.eraseAccount(id, options);
    return waitForErasure(tollgate, id, options.signal);
  });
  printAccount(account, flags);
  if (account.erasure === 'running') {
    throw new CliError(`The erasure of ${id} continues on the server.`, 'Run the same command again to wait for it.');
  }
  if (!account.erasure) printDiagnostic(`warning: ${id} has been opened again since this erasure.`);
}
