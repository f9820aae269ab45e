import type { VNode } from 'preact';
import type { Order } from '../../client/index.ts';
import type { Tone } from '../ui/badge.tsx';
import { toSentenceCase } from '../ui/format.ts';
import { Time } from '../ui/time.tsx';

interface TimelineStep {
  label: string;
  at?: string;
  tone?: Tone;
  /** Displayed as upcoming until the order ends. */
  expected?: boolean;
}

/** The latest of `times`, or undefined if any is missing. */
function getLatestTime(times: (string | undefined)[]): string | undefined {
  return times.includes(undefined) ? undefined : times.toSorted().at(-1);
}

function buildSteps(order: Order): TimelineStep[] {
  const files = order.missingSlots.length > 0 ? [] : order.files;
  const { attempt = 0 } = order;
  const finalLabel = order.endedAt ? toSentenceCase(order.status) : 'Completed';
  const steps: TimelineStep[] = [
    { label: 'Opened', at: order.createdAt },
    { label: 'All files uploaded', at: getLatestTime(files.map(({ storedAt }) => storedAt)), expected: true },
    {
      label: 'All files replicated',
      at: getLatestTime(files.map(({ replication }) => replication?.replicatedAt)),
      expected: true,
    },
    {
      label: order.inspection?.status === 'REJECTED' ? 'Files rejected' : 'Files checked',
      at: order.inspection?.inspectedAt,
      expected: Boolean(order.inspection),
      tone: order.inspection?.status === 'REJECTED' ? 'danger' : 'success',
    },
    { label: 'Too little credit', at: order.paymentRequiredAt, tone: 'warning' },
    { label: 'Confirmed', at: order.confirmedAt, expected: true },
    // Until the order is confirmed, `claimedAt` belongs to its inspection.
    {
      label: attempt > 1 ? `Taken by a worker, attempt ${attempt}` : 'Taken by a worker',
      at: order.confirmedAt && order.claimedAt,
    },
    { label: finalLabel, at: order.endedAt, expected: true, tone: finalLabel === 'Completed' ? 'success' : 'danger' },
    { label: 'Files deleted', at: order.purgedAt, tone: 'neutral' },
  ];
  const pastSteps = steps.filter(({ at }) => at).toSorted((a, b) => String(a.at).localeCompare(String(b.at)));
  return [...pastSteps, ...steps.filter(({ at, expected }) => !at && expected && !order.endedAt)];
}

export function Timeline({ order }: { order: Order }): VNode {
  return (
    <ol class="timeline">
      {buildSteps(order).map(({ label, at, tone = 'success' }) => (
        <li key={label} class={at ? tone : 'upcoming'}>
          <span>{label}</span>
          <small>{at ? <Time at={at} /> : 'Not yet'}</small>
        </li>
      ))}
    </ol>
  );
}
