import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { awaitsAcceptance } from '../../client/api/confirm.ts';
import { formatCount } from '../../client/format.ts';
import { hasCode, type Order } from '../../client/index.ts';
import { useAccount } from '../accounts/use-account.ts';
import { canEditFiles, isOwner, useSession } from '../session/session.ts';
import { useAction } from '../state/use-action.ts';
import { useIsMounted } from '../state/use-is-mounted.ts';
import { Button } from '../ui/button.tsx';
import { formatActionError, toCreditError } from '../ui/error-messages.ts';
import { formatCredits } from '../ui/format.ts';
import { Card } from '../ui/layout.tsx';
import { Notice } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';
import { showErrorToast } from '../ui/toasts.tsx';
import { CancelOrderButton } from './cancel-order-button.tsx';
import { reportAbortFailure, reportLateConfirmation } from './late-confirmation.ts';
import { getAmountDue, isUnmeasured, Price } from './price.tsx';
import { ChangeUnitsButton } from './units.tsx';
import { usePriceGuard } from './use-price-guard.ts';
import { useTransfer } from './use-transfer.ts';

function getConfirmBlocker(order: Order, missingFileCount: number, isUploading: boolean): string | undefined {
  if (isUploading) return 'You can confirm once the upload ends.';
  if (order.missingSlots.length > 0) return `Still needed: ${order.missingSlots.join(', ')}.`;
  if (order.fileCount === 0) return 'Add at least one file.';
  if (missingFileCount > 0) return `${formatCount(missingFileCount, 'file')} still to upload.`;
  switch (order.inspection?.status) {
    case undefined:
    case 'PASSED':
      return undefined;
    case 'AWAITING_FILES':
    case 'PENDING':
    case 'RUNNING':
    case 'FAILED':
      return 'You can confirm once the files have been checked.';
    case 'REJECTED':
      return 'You can confirm once no file is rejected.';
  }
}

function formatOrderChange(order: Order): string {
  const price = `The price is now ${formatCredits(getAmountDue(order))} for ${formatCount(order.fileCount, 'file')}.`;
  return `The order has changed, so nothing was charged. ${price} Check ${order.pricePerUnit ? 'the files and units' : 'the files'} and confirm again.`;
}

export function Checkout({ order }: { order: Order }): VNode {
  const { api, caller } = useSession();
  const { transfer, missingFiles } = useTransfer(order);
  const [error, setError] = useState<Error>();
  const loadedAccount = useAccount(order.accountId);
  // A top-up makes a 402 obsolete.
  useEffect(
    () => setError((current) => (hasCode(current?.cause, 'insufficient_credit') ? undefined : current)),
    [loadedAccount.data?.balance],
  );
  const isMounted = useIsMounted();
  const { busy, run } = useAction((error) => (isMounted() ? setError(error) : showErrorToast(error)));
  const isPriceNew = usePriceGuard(getAmountDue(order));
  const blocker = getConfirmBlocker(order, missingFiles.length, transfer.active);
  const canChangeUnits = order.pricePerUnit !== undefined && !order.inspection && canEditFiles(caller, order);
  const needsAcceptance = awaitsAcceptance(order);
  const amountDue = loadedAccount.data?.privileged ? 0 : getAmountDue(order);
  const confirmOrder = async (): Promise<void> => {
    const signal = transfer.stopSignal;
    setError(undefined);
    try {
      // `order` is the one that was rendered at the click; a later poll does not reach this closure.
      const confirmedOrder = await api.confirm(order.id, { expectedVersion: order.version, signal });
      if (signal.aborted) reportLateConfirmation(confirmedOrder);
    } catch (error) {
      if (signal.aborted) return reportAbortFailure(error);
      if (!hasCode(error, 'order_changed')) {
        throw toCreditError(error, order.autoConfirm ? 'autoConfirm' : 'confirm', caller);
      }
      throw new Error(formatOrderChange(await api.getOrder(order.id)));
    }
  };
  return (
    <Card title="Confirm" actions={canChangeUnits && <ChangeUnitsButton order={order} />}>
      <Price loadedAccount={loadedAccount} pricing={order} unmeasured={isUnmeasured(order)} />
      {order.autoConfirm && !needsAcceptance && (
        <Notice tone="info">
          This order is confirmed and charged by itself once all its files have arrived and there is credit for it.
          {isUnmeasured(order) &&
            ` If the price is above ${formatCredits(order.maxPrice ?? order.price)}, you are asked first.`}
        </Notice>
      )}
      <div class="confirm-bar">
        {error && (
          <Notice tone="danger">
            {formatActionError(error)}
            {hasCode(error.cause, 'insufficient_credit') && order.expiresAt && (
              <>
                {' '}
                The files are kept until <Time at={order.expiresAt} />.
              </>
            )}
          </Notice>
        )}
        {!isUnmeasured(order) && <strong>Total {formatCredits(amountDue)}</strong>}
        <Button
          variant="primary"
          icon="check"
          disabled={Boolean(blocker) || isPriceNew}
          busy={busy}
          onClick={() => run(confirmOrder)}
        >
          {needsAcceptance ? 'Accept and confirm' : 'Confirm order'}
        </Button>
        <small role="status">
          {blocker ?? 'Confirming starts the job and takes the price once. A job that fails is refunded.'}
        </small>
      </div>
      {needsAcceptance &&
        (isOwner(caller) ? (
          <CancelOrderButton order={order} label="Decline" />
        ) : (
          <small>To decline, close this page. The order then expires at no charge.</small>
        ))}
    </Card>
  );
}
