import type { VNode } from 'preact';
import { hasCode, type Order } from '../../client/index.ts';
import { useSession } from '../session/session.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { Notice } from '../ui/states.tsx';
import { reportLateConfirmation } from './late-confirmation.ts';

/** For a WAITING order. */
export function CancelOrderButton({ order, label = 'Cancel order' }: { order: Order; label?: string }): VNode {
  const { api, transfers } = useSession();
  const cancelOrder = async (_form: FormData, idempotencyKey: string): Promise<void> => {
    transfers.getOrCreate(order.id).stop();
    try {
      await api.cancelOrder(order.id, { onlyIfWaiting: true, idempotencyKey });
    } catch (error) {
      const latestOrder = hasCode(error, 'wrong_state') ? await api.getOrder(order.id) : undefined;
      if (!latestOrder?.confirmedAt) throw error;
      reportLateConfirmation(latestOrder);
    }
  };
  return (
    <DialogButton
      title="Cancel order"
      button={{ children: label }}
      submitLabel="Cancel the order"
      danger
      action={cancelOrder}
    >
      <p>Nothing is charged, and the files sent so far are deleted.</p>
      {order.expiryBlockedAt && (
        <Notice tone="warning">
          This order was confirmed before. Cancelling erases its files and any results for good.
        </Notice>
      )}
    </DialogButton>
  );
}
