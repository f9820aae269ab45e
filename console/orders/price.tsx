import type { VNode } from 'preact';
import { formatNumber } from '../../client/format.ts';
import type { Account, Order } from '../../client/index.ts';
import type { LoadState } from '../state/use-load.ts';
import { formatError } from '../ui/error-messages.ts';
import { formatCredits, formatUnitPrice } from '../ui/format.ts';
import { DescriptionList } from '../ui/layout.tsx';
import { Notice } from '../ui/states.tsx';

type Pricing = Pick<Order, 'price' | 'waived' | 'waivedAmount' | 'units' | 'unit' | 'pricePerUnit'>;

/** Whether an inspection has yet to set the price. */
export const isUnmeasured = ({ inspection, pricePerUnit }: Order): boolean =>
  Boolean(pricePerUnit && inspection && inspection.status !== 'PASSED');

export const getAmountDue = ({ price, waived, waivedAmount = 0 }: Pricing): number =>
  waived ? 0 : Math.max(price - waivedAmount, 0);

export const getFinalCost = ({ charged = 0, refunded = 0 }: Order): number => charged - refunded;

function UnitsBreakdown({ pricing, unmeasured }: { pricing: Pricing; unmeasured?: boolean }): VNode {
  const { price, units = 0, pricePerUnit = 0 } = pricing;
  const entries = {
    'Base price': formatCredits(price - units * pricePerUnit),
    Units: `${unmeasured ? '' : `${formatNumber(units)} × `}${formatUnitPrice(pricing)}`,
  };
  return <DescriptionList entries={entries} />;
}

interface Props {
  loadedAccount: LoadState<Account>;
  /** Absent while the quote is loading. */
  pricing?: Pricing;
  unmeasured?: boolean;
}

/** The amount due and, for those who may see it, the balance that will pay it. */
export function Price({ loadedAccount: { data: account, error }, pricing, unmeasured }: Props): VNode {
  const isFree = pricing?.waived || account?.privileged;
  const amountDue = pricing && !isFree ? getAmountDue(pricing) : 0;
  const waivedAmount = (!isFree && pricing?.waivedAmount) || 0;
  const shortfall = account ? amountDue - account.balance : 0;
  const isMetered = pricing?.pricePerUnit !== undefined;
  if (unmeasured) {
    return (
      <>
        {pricing && <UnitsBreakdown pricing={pricing} unmeasured />}
        <small>The files are measured after the upload, for free. You see the price before you confirm.</small>
      </>
    );
  }
  return (
    <>
      {isMetered && <UnitsBreakdown pricing={pricing} />}
      <div class="price">
        <span>{waivedAmount > 0 ? 'Amount due' : 'Price'}</span>
        <strong>{pricing ? formatCredits(pricing.price - waivedAmount) : '…'}</strong>
        {pricing && waivedAmount > 0 && (
          <small>
            {formatCredits(pricing.price)}, less {formatCredits(waivedAmount)} waived
          </small>
        )}
        <small>
          {isFree ? 'This order will not be charged' : account && `Balance: ${formatCredits(account.balance)}`}
        </small>
      </div>
      {isMetered && !isFree && (
        <small>You pay for all the units when you confirm. Unused units are returned when the job is done.</small>
      )}
      {shortfall > 0 && (
        <Notice tone="warning">The account needs {formatCredits(shortfall)} more before this can be confirmed.</Notice>
      )}
      {error && <Notice tone="danger">{formatError(error)}</Notice>}
    </>
  );
}
