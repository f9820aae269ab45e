import type { VNode } from 'preact';
import { formatJobProgress } from '../../client/format.ts';
import type { JobProgress, Order } from '../../client/index.ts';
import { useSession } from '../session/session.ts';
import { Card } from '../ui/layout.tsx';

export function JobProgressBar({ label, progress }: { label: string; progress?: JobProgress }): VNode | null {
  if (!progress) return null;
  return (
    // The enclosing live region would otherwise announce every heartbeat.
    <div class="job-progress" aria-live="off">
      <progress aria-label={label} value={progress.fraction} />
      <bdi>{formatJobProgress(progress)}</bdi>
    </div>
  );
}

export function Diagnostics({ order: { diagnostics } }: { order: Order }): VNode | null {
  if (useSession().caller.role !== 'admin' || !diagnostics) return null;
  return (
    <Card title="Worker diagnostics" actions={<small>From the last failed attempt. Customers do not see this.</small>}>
      <pre>{diagnostics}</pre>
    </Card>
  );
}
