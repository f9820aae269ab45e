import type { VNode } from 'preact';
import { useSession } from '../session/session.ts';
import { Notice } from '../ui/states.tsx';

/** For an order with `expiryBlockedAt`. */
export function ExpiryBlockedNotice(): VNode {
  const { role } = useSession().caller;
  return (
    <Notice tone="warning">
      {role === 'admin'
        ? 'The stores show that this order was confirmed, as after a table restore, so it will not expire. Confirm it to charge and run it, waive it first to run it free, or cancel it to erase its files.'
        : 'This order seems to have been confirmed before. Its files are kept. Contact support before you confirm or cancel it.'}
    </Notice>
  );
}
