import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { formatDuration, formatNumber } from '../../client/format.ts';
import type { ReplicationHealth } from '../../client/index.ts';
import type { JournalState } from '../../contract/types/journal.ts';
import { Badge } from '../ui/badge.tsx';
import { toSentenceCase } from '../ui/format.ts';
import { Page, Stat } from '../ui/layout.tsx';
import { Segmented } from '../ui/segmented.tsx';
import { Async } from '../ui/states.tsx';
import { Chart, type Point } from './chart.tsx';
import { ReplicatedFiles } from './replicated-files.tsx';
import { StoreNotices } from './store-notices.tsx';
import { useHealth } from './use-health.ts';

const timeRangesMs = { '10 minutes': 600_000, 'all history': Number.POSITIVE_INFINITY };
type TimeRange = keyof typeof timeRangesMs;

const journalNotes: Record<JournalState, string> = {
  CURRENT: 'What a restore would lack',
  COPYING: 'Copying the table to it',
  AWAITING_RESTORE: 'Waiting for a restore',
  SUPERSEDED: 'No longer written',
};

function HealthBadge({
  health: { breaker, primaryBreaker, failed, backlog, journal },
}: {
  health: ReplicationHealth;
}): VNode {
  if (primaryBreaker) return <Badge tone="danger">Primary down</Badge>;
  if (journal.state === 'SUPERSEDED') return <Badge tone="danger">Superseded</Badge>;
  if (breaker.state === 'OPEN') return <Badge tone="danger">Replica down</Badge>;
  if (failed > 0 || journal.state === 'AWAITING_RESTORE') return <Badge tone="warning">Needs attention</Badge>;
  return backlog > 0 ? <Badge tone="info">Copying</Badge> : <Badge tone="success">Up to date</Badge>;
}

function HealthView({ health, timeRange }: { health: ReplicationHealth; timeRange: TimeRange }): VNode {
  const { concurrencyLimit } = health;
  const breaker = health.primaryBreaker ?? health.breaker;
  const formatFileCount = (value: number): string => `${health.countsAreLowerBounds ? '≥ ' : ''}${formatNumber(value)}`;
  const buildSeries = (field: 'backlog' | 'oldestSeconds'): Point[] =>
    health.history
      .map((sample) => ({ atMs: Date.parse(sample.at), value: sample[field] }))
      .filter(({ atMs }) => atMs >= Date.parse(health.at) - timeRangesMs[timeRange]);
  // The limit rises only while files are copied, so it outlasts a slowdown once the backlog is empty.
  const throughputNote =
    concurrencyLimit && health.backlog > 0
      ? `Limited to ${concurrencyLimit} concurrent requests`
      : 'Replication is running';
  return (
    <>
      <StoreNotices health={health} />
      <div class="tiles">
        <Stat label="Backlog" note="Files still to copy">
          {formatFileCount(health.backlog)}
        </Stat>
        <Stat label="Lag" note="The longest wait">
          {formatDuration(health.oldestSeconds)}
        </Stat>
        <Stat label="Journal lag" note={journalNotes[health.journal.state]}>
          {formatDuration(health.journal.lagSeconds)}
        </Stat>
        <Stat label="Failed" note="Out of attempts">
          {formatFileCount(health.failed)}
        </Stat>
        <Stat label="Breaker" note={breaker.state === 'OPEN' ? 'Copies are parked' : throughputNote}>
          {toSentenceCase(breaker.state)}
        </Stat>
      </div>
      <div class="tiles wide">
        <Chart title="Backlog" points={buildSeries('backlog')} format={formatNumber} />
        <Chart title="Lag" points={buildSeries('oldestSeconds')} format={formatDuration} />
      </div>
      <ReplicatedFiles failedCount={health.failed} backlog={health.backlog} />
    </>
  );
}

export function ReplicationPage(): VNode {
  const loaded = useHealth();
  const [timeRange, setTimeRange] = useState<TimeRange>('10 minutes');
  return (
    <Page
      title="Replication"
      badge={loaded.data && <HealthBadge health={loaded.data} />}
      description="Every stored file is copied to a second store and verified."
      actions={
        <Segmented
          label="Time span"
          options={Object.keys(timeRangesMs) as TimeRange[]}
          value={timeRange}
          onChange={setTimeRange}
        />
      }
    >
      <Async loaded={loaded}>{(health) => <HealthView health={health} timeRange={timeRange} />}</Async>
    </Page>
  );
}
