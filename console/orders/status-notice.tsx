import type { VNode } from 'preact';
import { formatNumber } from '../../client/format.ts';
import type { Order } from '../../client/index.ts';
import { formatCredits } from '../ui/format.ts';
import { Notice } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';
import { ExpiryBlockedNotice } from './expiry-blocked.tsx';
import { InspectionNotice } from './inspection.tsx';
import { JobProgressBar } from './job-progress.tsx';

/** A clause to append to the sentence that states the order's outcome. */
function formatRefundClause({ charged = 0, refunded = 0 }: Order): string {
  if (refunded === 0) return '';
  if (refunded === charged) return `, and the charge of ${formatCredits(charged)} was refunded`;
  return `, and ${formatNumber(refunded)} of the ${formatCredits(charged)} charged went back to the account`;
}

export function StatusNotice({ order }: { order: Order }): VNode | null {
  const { status, reason, purgedAt } = order;
  const refundClause = formatRefundClause(order);
  switch (status) {
    case 'WAITING':
      return (
        <>
          {order.expiryBlockedAt && <ExpiryBlockedNotice />}
          {order.inspection && <InspectionNotice order={order} inspection={order.inspection} />}
        </>
      );
    case 'PROCESSING':
      return (
        <Notice tone="info">
          Confirmed. The job is under way, and its results will appear here.
          {order.retryAt && (
            <>
              {' '}
              An attempt did not succeed, and the next starts after <Time at={order.retryAt} />.
            </>
          )}
          <JobProgressBar label="Job" progress={order.progress} />
        </Notice>
      );
    case 'COMPLETED':
      return (
        <Notice tone="success">
          The job is done{refundClause}.{purgedAt && ' Its files have since been deleted.'}
        </Notice>
      );
    case 'FAILED':
      return (
        <Notice tone="danger">
          The job failed{refundClause}. <bdi>{reason}</bdi>
        </Notice>
      );
    case 'CANCELLED':
    case 'EXPIRED':
      if (order.confirmedAt) {
        return <Notice tone="neutral">The job was cancelled{refundClause}. Its files are deleted.</Notice>;
      }
      return (
        <Notice tone="neutral">
          This order {status === 'EXPIRED' ? 'expired' : 'was cancelled'} before it was confirmed. Nothing was charged,
          and its files are deleted.
        </Notice>
      );
  }
}
