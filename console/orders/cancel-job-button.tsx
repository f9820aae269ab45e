import type { VNode } from 'preact';
import { hasCode, type Order } from '../../client/index.ts';
import { useSession } from '../session/session.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { formatCredits } from '../ui/format.ts';
import { showErrorToast } from '../ui/toasts.tsx';
import { getFinalCost } from './price.tsx';

/** Renders only for an unclaimed job whose kind has `cancelBeforeClaim`. */
export function CancelJobButton({ order }: { order: Order }): VNode | null {
  const { api, kinds } = useSession();
  const isUnclaimed = order.status === 'PROCESSING' && !order.attempt && order.results.length === 0;
  if (!isUnclaimed || !kinds.find(({ name }) => name === order.kind)?.cancelBeforeClaim) return null;
  const cancelJob = async (_form: FormData, idempotencyKey: string): Promise<void> => {
    try {
      await api.cancelOrder(order.id, { idempotencyKey });
    } catch (error) {
      if (!hasCode(error, 'wrong_state')) throw error;
      // A toast, because the refresh that follows unmounts the dialog.
      showErrorToast(new Error('Work on this job has already started, so it was not cancelled.'));
    }
  };
  const refund = getFinalCost(order);
  return (
    <DialogButton title="Cancel job" submitLabel="Cancel the job" danger action={cancelJob}>
      <p>
        Work has not started yet. If you cancel, the files are deleted
        {refund > 0 && ` and the account is refunded ${formatCredits(refund)}`}.
      </p>
    </DialogButton>
  );
}
