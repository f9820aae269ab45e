import { useState } from 'preact/hooks';
import { hasCode, type Order } from '../../client/index.ts';
import { navigateTo } from '../session/router.ts';
import { useSession } from '../session/session.ts';
import { useStore } from '../state/store.ts';
import { useIsMounted } from '../state/use-is-mounted.ts';
import { abbreviateId, formatCredits } from '../ui/format.ts';
import { showErrorToast, showToast } from '../ui/toasts.tsx';
import type { SelectedFile } from './selected-files.ts';
import type { Transfer } from './transfer.ts';

interface SubmissionInput {
  accountId: string;
  kind: string;
  units?: number;
  reference: string;
  files: SelectedFile[];
  quotedPrice?: number;
}

interface Submission {
  transfer: Transfer;
  /** An earlier attempt with similar files was paid as this order, so the last submit opened none. */
  paidOrderId?: string;
  submit(options?: { ignorePaidOrder?: string }): void;
}

function reportDifference({ confirmedAt, price, inspection }: Order, quotedPrice?: number): void {
  if (confirmedAt) {
    showErrorToast(new Error('These files were already ordered and paid for. To order them again, start a new order.'));
  } else if (price !== quotedPrice && !inspection?.inspectedAt) {
    showErrorToast(
      new Error(`The price has changed to ${formatCredits(price)}. Nothing is charged until you confirm.`),
    );
  }
}

function reportReplacement({ id }: Order): void {
  showToast(`This order replaces the unfinished order ${abbreviateId(id)}, which was cancelled at no charge.`);
}

/** Starts the upload and navigates to the order once it exists, unless the form has unmounted. */
export function useSubmission({ files, quotedPrice, ...orderInput }: SubmissionInput): Submission {
  const { api, transfers } = useSession();
  // One `resumeHandle` for the form: a retry with other files replaces the order of a create whose response was lost.
  const [{ transfer, resumeHandle }] = useState(() => ({ transfer: transfers.create(), resumeHandle: {} }));
  const [paidOrderId, setPaidOrderId] = useState<string>();
  const isMounted = useIsMounted();
  useStore(transfer.state);
  const onOrder = (order: Order): void => {
    transfers.assignToOrder(order.id, transfer);
    reportDifference(order, quotedPrice);
    if (isMounted()) navigateTo('orders', order.id);
  };
  const input = { ...orderInput, confirm: false, resumeHandle, onOrder, onReplace: reportReplacement };
  const submit: Submission['submit'] = (overrides) => {
    if (transfer.active) return;
    setPaidOrderId(undefined);
    void transfer.run(files, (options) =>
      api.submit({ ...options, ...input, ...overrides }).catch((error: unknown) => {
        if (!hasCode(error, 'already_paid')) throw error;
        setPaidOrderId(error.orderId);
      }),
    );
  };
  return { transfer, paidOrderId, submit };
}
