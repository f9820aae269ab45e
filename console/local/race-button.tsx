import type { VNode } from 'preact';
import { formatCount, formatNumber } from '../../client/format.ts';
import { OrderLink } from '../orders/links.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { DescriptionList } from '../ui/layout.tsx';
import { Notice } from '../ui/states.tsx';
import { callLocalRoute } from './local-routes.ts';

interface RaceResult {
  orderId: string;
  outcomeCounts: Record<string, number>;
  charges: number;
  balanceBefore: number;
  balanceAfter: number;
}

function RaceSummary({ orderId, outcomeCounts, charges, balanceBefore, balanceAfter }: RaceResult): VNode {
  const confirmedCount = outcomeCounts.PROCESSING ?? 0;
  const squares = Object.entries(outcomeCounts).flatMap(([status, count]) =>
    Array.from({ length: count }, (_, index) => ({ status, index })),
  );
  const entries = {
    ...Object.fromEntries(Object.entries(outcomeCounts).map(([status, count]) => [`Returned ${status}`, count])),
    Balance: `${formatNumber(balanceBefore)} → ${formatNumber(balanceAfter)}`,
    Order: <OrderLink id={orderId} />,
  };
  return (
    <>
      <div class="race" aria-hidden="true">
        {squares.map(({ status, index }) => (
          <span key={status + index} data-status={status} />
        ))}
      </div>
      <DescriptionList entries={entries} />
      <Notice tone={confirmedCount === 1 && charges <= 1 ? 'success' : 'danger'}>
        {formatCount(confirmedCount, 'call')} started the job, and the ledger shows {formatCount(charges, 'charge')}.
      </Notice>
    </>
  );
}

export function RaceButton(): VNode {
  return (
    <DialogButton
      title="Fire 100 confirms"
      button={{ icon: 'bolt' }}
      submitLabel="Fire"
      action={() => callLocalRoute<RaceResult>('POST', 'confirm-race')}
      renderResult={RaceSummary}
    >
      <p>
        Uploads a small order for the demo account, then confirms it from 100 connections at once. One call should start
        the job, and the account should pay once.
      </p>
    </DialogButton>
  );
}
