import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { hasCode, type Order } from '../../client/index.ts';
import { NoteField, readNote } from '../accounts/note-field.tsx';
import { useSession } from '../session/session.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { Field } from '../ui/field.tsx';
import { formatCredits } from '../ui/format.ts';
import { showToast } from '../ui/toasts.tsx';
import { getFinalCost } from './price.tsx';

/** A retry after a lost response must send the same amount, so a poll changes neither `defaultValue` nor `max`. */
function AmountField({ order }: { order: Order }): VNode {
  const [defaultAmount] = useState(getFinalCost(order));
  return (
    <Field label="Credits" hint={`Up to ${formatCredits(getFinalCost(order))} can still be refunded.`}>
      <input name="amount" type="number" required min={1} max={order.charged} defaultValue={defaultAmount} />
    </Field>
  );
}

export function RefundButton({ order }: { order: Order }): VNode {
  const { api } = useSession();
  const refundOrder = async (form: FormData, idempotencyKey: string): Promise<void> => {
    const amount = Number(form.get('amount'));
    try {
      await api.refundOrder(order.id, { amount, note: readNote(form), idempotencyKey });
    } catch (error) {
      if (!hasCode(error, 'refund_exceeds_charge')) throw error;
      throw new Error('That is more than remains of the charge, so nothing was refunded. Enter a smaller amount.');
    }
    showToast(`Refunded ${formatCredits(amount)} to ${order.accountId}.`);
  };
  return (
    <DialogButton title="Refund this order" button={{ children: 'Refund' }} submitLabel="Refund" action={refundOrder}>
      <AmountField order={order} />
      <NoteField />
      {order.status === 'PROCESSING' && <p>A refund does not stop the job.</p>}
    </DialogButton>
  );
}
