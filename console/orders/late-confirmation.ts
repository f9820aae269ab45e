import { hasCode, type Order } from '../../client/index.ts';
import { abbreviateId, formatCredits } from '../ui/format.ts';
import { showErrorToast } from '../ui/toasts.tsx';

// Both use toasts, because the component that started the request is usually unmounted by the time it settles.

/** For an order that was confirmed although the user pressed Cancel, Stop or Sign out. */
export function reportLateConfirmation({ id, charged = 0 }: Order): void {
  showErrorToast(
    new Error(
      `Order ${abbreviateId(id)} was confirmed before it could be stopped, and was charged ${formatCredits(charged)}. Open it to follow the job.`,
    ),
  );
}

/** For the rejection of an aborted call. Only `abort_failed` leaves a charge possible. */
export function reportAbortFailure(error: unknown): void {
  if (!hasCode(error, 'abort_failed')) return;
  const name = abbreviateId(error.orderId ?? '');
  showErrorToast(new Error(`The connection failed, so order ${name} may still be charged. Open it to check.`));
}
