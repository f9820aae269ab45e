import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { awaitsAcceptance } from '../../client/api/confirm.ts';
import { formatCount } from '../../client/format.ts';
import type { Order } from '../../client/index.ts';
import type { Inspection, RejectedFile } from '../../contract/types/inspection.ts';
import { canEditFiles, useSession } from '../session/session.ts';
import { ActionButton } from '../ui/action-button.tsx';
import { formatCredits } from '../ui/format.ts';
import { Notice } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';
import { JobProgressBar } from './job-progress.tsx';
import { getAmountDue } from './price.tsx';

interface Props {
  order: Order;
  inspection: Inspection;
}

/** Why an order's inspection keeps it WAITING, in a few words. */
export function summarizeInspection(order: Order): string | undefined {
  if (order.status !== 'WAITING') return undefined;
  switch (order.inspection?.status) {
    case undefined:
    case 'AWAITING_FILES':
      return undefined;
    case 'PENDING':
    case 'RUNNING':
      return order.inspection.stalledAt ? 'Check delayed' : 'Being checked';
    case 'PASSED':
      return awaitsAcceptance(order) ? 'Price to accept' : undefined;
    case 'REJECTED':
      return 'Files rejected';
    case 'FAILED':
      return 'Check failed';
  }
}

/** The reasons by file id. Replacing one file discards the verdict, so the other reasons are kept until the next one. */
export function useRejectionReasons({ inspection, status }: Order): Map<string, string> {
  const rejectedFiles = useRef<RejectedFile[]>([]);
  if (inspection?.inspectedAt || status !== 'WAITING') rejectedFiles.current = inspection?.rejected ?? [];
  return new Map(rejectedFiles.current.map(({ fileId, reason }) => [fileId, reason]));
}

function PendingNotice({ order, inspection: { stalledAt, requestedAt } }: Props): VNode {
  const { role } = useSession().caller;
  const advice = {
    admin: 'Check that a worker inspects this kind.',
    worker: '',
    account: 'You can come back later, or contact support.',
    order: 'You can come back later, or tell whoever sent you the link.',
  };
  return (
    <Notice tone={stalledAt ? 'warning' : 'info'}>
      {stalledAt ? (
        <>
          The check of the files is taking longer than it should. It has been due since{' '}
          <Time at={requestedAt ?? stalledAt} />. Nothing has been charged. {advice[role]}
        </>
      ) : (
        `The files are being checked${order.pricePerUnit ? ' and measured' : ''}. This is free, and goes on if you close this page.`
      )}
      <JobProgressBar label="Check" progress={order.progress} />
    </Notice>
  );
}

function RejectedNotice({ order, inspection: { rejected = [], remaining } }: Props): VNode {
  const { caller } = useSession();
  const getAdvice = (): string => {
    if (canEditFiles(caller, order)) return 'Replace or remove each one below. The other files stay uploaded.';
    const nextStep = caller.role === 'order' ? 'Ask whoever sent you the link for a new one.' : 'Start a new order.';
    return `${remaining === 0 ? 'This order has had all its checks' : 'You cannot change its files'}. ${nextStep}`;
  };
  return (
    <Notice tone="danger">
      The check rejected {formatCount(rejected.length, 'file')}, so nothing was charged.{' '}
      {caller.role !== 'worker' && getAdvice()}
    </Notice>
  );
}

function FailedNotice({ order }: { order: Order }): VNode {
  const { api, caller } = useSession();
  const retryButton = (
    <ActionButton icon="retry" action={(idempotencyKey) => api.retryInspection(order.id, { idempotencyKey })}>
      Check again
    </ActionButton>
  );
  const advice = {
    admin: "Read the worker's diagnostics, and fix the inspector first.",
    worker: '',
    account: 'Contact support, who can start the check again.',
    order: 'Tell whoever sent you the link.',
  };
  return (
    <Notice tone="danger" action={caller.role === 'admin' && retryButton}>
      The files could not be checked, so nothing was charged. {advice[caller.role]}
    </Notice>
  );
}

/** For a WAITING order. */
export function InspectionNotice({ order, inspection }: Props): VNode | null {
  switch (inspection.status) {
    case 'AWAITING_FILES':
      return null;
    case 'PENDING':
    case 'RUNNING':
      return <PendingNotice order={order} inspection={inspection} />;
    case 'REJECTED':
      return <RejectedNotice order={order} inspection={inspection} />;
    case 'FAILED':
      return <FailedNotice order={order} />;
    case 'PASSED':
      if (!awaitsAcceptance(order)) return <Notice tone="success">The files have passed their check.</Notice>;
      return (
        <Notice tone="info">
          The files have passed their check. Their price is <strong>{formatCredits(getAmountDue(order))}</strong>, and
          nothing is charged unless you accept it.
        </Notice>
      );
  }
}
