import type { VNode } from 'preact';
import type { Order } from '../../client/index.ts';
import { navigateTo } from '../session/router.ts';
import { useSession } from '../session/session.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { CancelJobButton } from './cancel-job-button.tsx';
import { CancelOrderButton } from './cancel-order-button.tsx';
import { ShareButton } from './link-buttons.tsx';
import { getFinalCost } from './price.tsx';
import { RefundButton } from './refund-button.tsx';
import { WaiveButton } from './waive-button.tsx';

export function OrderActions({ order }: { order: Order }): VNode {
  const { api, caller } = useSession();
  const isWaiting = order.status === 'WAITING';
  return (
    <>
      {!order.purgedAt && <ShareButton order={order} />}
      {isWaiting && caller.role === 'admin' && !order.waived && <WaiveButton order={order} />}
      {caller.role === 'admin' && getFinalCost(order) > 0 && <RefundButton order={order} />}
      <CancelJobButton order={order} />
      {isWaiting && <CancelOrderButton order={order} />}
      {order.endedAt && (
        <DialogButton
          title="Delete order"
          submitLabel="Delete for good"
          danger
          action={(_form, idempotencyKey) =>
            api.deleteOrder(order.id, { idempotencyKey }).then(() => navigateTo('orders'))
          }
        >
          <p>Its files and results are deleted from both stores. The ledger keeps its entries.</p>
        </DialogButton>
      )}
    </>
  );
}
