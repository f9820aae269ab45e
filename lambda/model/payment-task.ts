import { type RowKey, rowKeys } from '../../contract/table.ts';
import { digestValues } from '../lib/digest.ts';
import type { Services } from '../services.ts';
import { buildTaskFields, type Task } from '../tasks/task.ts';

/** Exists while an account may be able to pay for its oldest unpaid order. */
export interface PaymentTask extends Task {
  task: 'payment';
  accountId: string;
}

const MAX_GENERATION = 2 ** 48;

export const getPaymentTaskKey = (accountId: string): RowKey => rowKeys.paymentTask(digestValues(accountId));

/** Written in the transaction that adds credit or changes the unpaid orders. It replaces any earlier task unread. */
export function buildPaymentTask(services: Services, accountId: string): PaymentTask {
  return {
    ...getPaymentTaskKey(accountId),
    ...buildTaskFields(services, 'payment', digestValues(accountId)),
    // Random, because the previous value is unknown, and a run of the replaced task must not delete this one.
    generation: Math.floor(services.clock.random() * MAX_GENERATION),
    task: 'payment',
    accountId,
  };
}
