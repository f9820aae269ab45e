import { createEdit, type Mutation } from './mutation.ts';

export const INSPECTION_MUTATIONS: Record<string, Mutation> = {
  'waiting for a verdict': {
    edits: [
      createEdit(
        'lambda/orders/confirm.ts',
        "if (reason) return { status: 'WAITING'",
        "if (false) return { status: 'WAITING'",
      ),
    ],
    flow: 'exhaust the attempts at an inspection',
    invariant: 'checkChargesAreInspected',
  },
  'refusing rejected files': {
    edits: [
      createEdit(
        'lambda/orders/confirm.ts',
        'throw createRejectionError(inputs, order.inspection.rejected)',
        'return undefined',
      ),
    ],
    flow: 'replace a rejected file, and accept the measured price',
    invariant: 'checkChargesAreInspected',
  },
  "discarding an edited order's inspection": {
    edits: [createEdit('lambda/orders/edit.ts', 'resetInspection(order)', 'order')],
    flow: 'edit during an inspection',
    invariant: 'checkChargesAreInspected',
  },
  'the acceptance of a measured price': {
    edits: [createEdit('lambda/model/pricing.ts', '(order.acceptedPrice ?? Infinity)', 'Infinity')],
    flow: 'leave a measured price unaccepted',
    invariant: 'checkMeasuredPriceIsAccepted',
  },
};
