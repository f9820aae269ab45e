import type { Command } from 'commander';
import type { CallOptions } from '../../../client/node/index.ts';
import type { QueryOf } from '../../../contract/types/api.ts';
import { type Order, orderStatuses } from '../../../contract/types/orders.ts';
import { createInterruptSignal } from '../../interrupt.ts';
import { parseJsonObject, parseNonNegativeInteger, parsePositiveInteger } from '../../options.ts';
import { printDiagnostic } from '../../terminal.ts';
import { followJob } from '../follow-job.ts';
import {
  addJsonCommand,
  addListCommand,
  addTimeRangeOptions,
  createAdminClient,
  type ListFlags,
  type OutputFlags,
} from './command.ts';
import { addMutationCommand, type MutationFlags, runMutation } from './mutation.ts';
import { EXPIRY_BLOCKED_ADVICE, orderColumns, orderFields, printOrder } from './order-output.ts';
import { confirmOrder, waiveOrder } from './order-payment.ts';
import { addOrderTokenCommands } from './order-tokens.ts';
import { printList, printOutcome, printRecord } from './output.ts';

interface OrderListFlags extends ListFlags, Omit<QueryOf<'listOrders'>, 'accountId' | 'limit'> {
  account?: string;
}

async function listOrders(flags: OrderListFlags): Promise<void> {
  const { status, account: accountId, reference, idPrefix, from, to, expiryBlocked, inspectionStalled } = flags;
  const query = { status, accountId, reference, idPrefix, from, to, expiryBlocked, inspectionStalled, files: false };
  await printList(createAdminClient().paginate('listOrders', query), orderColumns, flags);
  if (expiryBlocked) printDiagnostic(EXPIRY_BLOCKED_ADVICE);
}

async function refundOrder(id: string, amount: number, flags: MutationFlags & { note?: string }): Promise<void> {
  const order = await runMutation(flags, (options) =>
    createAdminClient().refundOrder(id, { amount, note: flags.note, ...options }),
  );
  printRecord(order, orderFields, flags);
}

export function addOrderCommands(orders: Command): void {
  function addUpdateCommand<UpdateFlags>(
    name: string,
    description: string,
    updateOrder: (id: string, options: CallOptions, flags: UpdateFlags) => Promise<Order>,
  ): Command {
    return addMutationCommand(orders, `${name} <order>`, description).action(
      async (id: string, flags: UpdateFlags & MutationFlags) =>
        printRecord(await runMutation(flags, (options) => updateOrder(id, options, flags)), orderFields, flags),
    );
  }

  addTimeRangeOptions(addListCommand(orders, 'list', 'list orders, newest first'))
    .option('--status <status>', orderStatuses.join(', '))
    .option('--account <id>', "only this account's orders")
    .option('--reference <text>', 'only orders with this reference, in any case')
    .option('--id-prefix <text>', 'only orders whose id starts with this, as the console shows it')
    .option('--expiry-blocked', 'only WAITING orders that the stores show were confirmed')
    .option('--inspection-stalled', 'only WAITING orders whose inspection has stalled or failed')
    .action(listOrders);
  addJsonCommand(orders, 'show <order>', 'show an order and its files').action(async (id: string, flags: OutputFlags) =>
    printOrder(await createAdminClient().getOrder(id), flags),
  );
  addJsonCommand(orders, 'wait <order>', "print a job's progress until it ends").action(
    (id: string, flags: OutputFlags) =>
      followJob(createAdminClient(), id, (order) => printOrder(order, flags), createInterruptSignal()),
  );
  for (const paymentCommand of [
    addUpdateCommand('confirm', 'charge a WAITING order and enqueue its job', confirmOrder),
    addUpdateCommand('waive', "waive a WAITING order's current price", waiveOrder),
  ]) {
    paymentCommand.option(
      '--expected-version <n>',
      'fail if the files or the price have changed since `orders show` printed this version',
      parsePositiveInteger,
    );
  }
  addUpdateCommand('retry-inspection', 'queue a failed inspection again', (id, options) =>
    createAdminClient().retryInspection(id, options),
  );
  addUpdateCommand(
    'cancel',
    'close a WAITING order, or refund an unclaimed job if its kind has cancelBeforeClaim',
    (id, options) => createAdminClient().cancelOrder(id, options),
  );
  addUpdateCommand(
    'complete',
    'complete a job on behalf of its worker',
    (id, options, { result, units }: { result?: object; units?: number }) =>
      createAdminClient().completeOrder(id, { result, units, ...options }),
  )
    .option('--result <json>', 'a JSON object for the customer', parseJsonObject)
    .option('--units <n>', 'the measured units; the unused ones are refunded', parseNonNegativeInteger);
  addUpdateCommand('fail', 'fail a job and refund its charge', (id, options, { reason }: { reason?: string }) =>
    createAdminClient().failOrder(id, { reason, ...options }),
  ).option('--reason <text>', 'shown to the customer');
  addMutationCommand(orders, 'refund <order>', 'refund a confirmed order, in part or whole')
    .argument('<amount>', 'credits', parseNonNegativeInteger)
    .option('--note <text>', 'stored in the ledger entry')
    .action(refundOrder);
  addMutationCommand(orders, 'delete <order>', 'permanently delete an order from both stores').action(
    async (id: string, flags: MutationFlags) => {
      await runMutation(flags, (options) => createAdminClient().deleteOrder(id, options));
      printOutcome({ id, deleted: true }, `Deleted ${id}.`, flags);
    },
  );
  addOrderTokenCommands(orders);
}
