import type { Order, OrderFile } from '../../client/index.ts';
import { useSession } from '../session/session.ts';
import { useStore } from '../state/store.ts';
import type { Transfer } from '../upload/transfer.ts';

/** The order's transfer in this tab, and the files that neither it nor the API knows to be stored. */
export function useTransfer(order: Order): { transfer: Transfer; missingFiles: OrderFile[] } {
  const transfer = useSession().transfers.getOrCreate(order.id);
  useStore(transfer.state);
  const missingFiles = order.files.filter((file) => file.status === 'PENDING' && !transfer.getProgress(file)?.stored);
  return { transfer, missingFiles };
}
