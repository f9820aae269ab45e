import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { formatCount } from '../../client/format.ts';
import { hasCode, type Order } from '../../client/index.ts';
import { useSession } from '../session/session.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { formatCredits } from '../ui/format.ts';

const MAX_LISTED_NAMES = 10;

/** Keeps the order that it was mounted with, so that a poll cannot change what the open dialog submits. */
function WaiverSummary({ order }: { order: Order }): VNode {
  const [{ version, price, files }] = useState(order);
  const unlistedCount = files.length - MAX_LISTED_NAMES;
  return (
    <>
      <input type="hidden" name="expectedVersion" value={version} />
      <p>
        Waives <strong>{formatCredits(price)}</strong>, the price of {formatCount(files.length, 'file')}. If the price
        rises later, the account pays the difference.
      </p>
      <div>
        {files.slice(0, MAX_LISTED_NAMES).map(({ id, name }) => (
          <small key={id} class="file-line">
            <bdi>{name}</bdi>
          </small>
        ))}
        {unlistedCount > 0 && <small>and {unlistedCount} more</small>}
      </div>
    </>
  );
}

export function WaiveButton({ order }: { order: Order }): VNode {
  const { api } = useSession();
  const [changedOrder, setChangedOrder] = useState<Order>();
  const latestOrder = changedOrder && changedOrder.version > order.version ? changedOrder : order;
  const waiveOrder = async (form: FormData, idempotencyKey: string): Promise<void> => {
    try {
      await api.waiveOrder(order.id, { expectedVersion: Number(form.get('expectedVersion')), idempotencyKey });
    } catch (error) {
      if (!hasCode(error, 'order_changed')) throw error;
      setChangedOrder(await api.getOrder(order.id));
      throw new Error('The order has changed, so nothing was waived. Check the files and the price, then waive again.');
    }
  };
  return (
    <DialogButton title="Waive the price" button={{ children: 'Waive' }} submitLabel="Waive" action={waiveOrder}>
      <WaiverSummary key={changedOrder?.version} order={latestOrder} />
    </DialogButton>
  );
}
