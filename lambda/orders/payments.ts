import type { BodyOf, ReplyOf } from '../../contract/types/api.ts';
import { addCredits } from '../credits/top-up.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { getSpendableBalance, readAccount } from '../model/account.ts';
import type { OrderRow } from '../model/order.ts';
import { isQueuedForPayment } from '../model/order.ts';
import { findOrder } from '../model/order-queries.ts';
import { findOldestUnpaid } from '../model/payment-queue.ts';
import { getPaymentTaskKey, type PaymentTask } from '../model/payment-task.ts';
import { runBestEffort, type Services } from '../services.ts';
import { buildTaskVersionCondition, DONE, enqueueTasks, type TaskResult } from '../tasks/task.ts';
import { tryAutoConfirm } from './auto-confirm.ts';
import { readTrackedAccount } from './tracked-account.ts';

/** The time limit of one run. It leaves margin within the timeouts of the gateway and of `deliver`. */
const RUN_BUDGET_MS = 5 * SECOND_MS;

/**
 * Pays the account's unpaid orders, oldest first, and stops at the first that the balance does not cover. Asks for
 * a retry if it reaches its time limit first.
 */
export async function runPaymentTask(services: Services, task: PaymentTask): Promise<TaskResult> {
  const { table, clock } = services;
  const deadline = clock.now() + RUN_BUDGET_MS;
  await readTrackedAccount(services, task.accountId);
  let attempted: OrderRow | undefined;
  while (clock.now() < deadline) {
    const oldest = await findOldestUnpaid(services, task.accountId);
    const order = oldest && (await findOrder(services, oldest.orderId));
    if (oldest && !(order && isQueuedForPayment(order))) {
      // A format 1 function, still running during the upgrade, closed the order without knowing of the queue.
      await table.write({ remove: oldest, when: { createdVersion: oldest.createdVersion } });
      continue;
    }
    if (!order || (order.id === attempted?.id && order.version === attempted.version)) {
      await table.write({ remove: task, when: buildTaskVersionCondition(task) });
      return DONE;
    }
    await tryAutoConfirm(services, order);
    attempted = order;
  }
  return { status: 'retry', retryAt: clock.now() };
}

async function runPendingPaymentTask(services: Services, accountId: string): Promise<void> {
  const task = await services.table.get<PaymentTask>(getPaymentTaskKey(accountId));
  if (task && (await runPaymentTask(services, task)).status === 'retry') await enqueueTasks(services, 'events', [task]);
}

/** Runs the payment task in the request, because the response reports the balance that the unpaid orders leave. */
export async function getBalanceAfterPayments(services: Services, accountId: string): Promise<ReplyOf<'addCredits'>> {
  await runBestEffort(services, 'pay unpaid orders', runPendingPaymentTask(services, accountId));
  return { balance: getSpendableBalance(await readAccount(services, accountId), services.clock.now()) };
}

export async function topUpAccount(
  services: Services,
  accountId: string,
  body: BodyOf<'addCredits'>,
  idempotency: Idempotency,
): Promise<ReplyOf<'addCredits'>> {
  await addCredits(services, accountId, body, idempotency);
  return getBalanceAfterPayments(services, accountId);
}
