import { useRef } from 'preact/hooks';
import type { BacklogSample, ReplicationHealth } from '../../client/index.ts';
import { useSession } from '../session/session.ts';
import { type LoadState, useLoad } from '../state/use-load.ts';

const POLL_MS = 2500;
const MAX_SAMPLES = 240;

/** Merges this page's poll results into `history`, whose samples are one sweep interval apart. */
export function useHealth(): LoadState<ReplicationHealth> {
  const { api } = useSession();
  const samples = useRef<BacklogSample[]>([]);
  const loadHealth = async (options: { signal: AbortSignal }): Promise<ReplicationHealth> => {
    const { history, ...current } = await api.getReplicationHealth(options);
    samples.current = [...samples.current, current].slice(-MAX_SAMPLES);
    return { ...current, history: [...history, ...samples.current].toSorted((a, b) => a.at.localeCompare(b.at)) };
  };
  // The server reads every backlog row to count it, so the interval grows with the backlog.
  return useLoad(loadHealth, [], ({ backlog, failed }) => POLL_MS + backlog + failed);
}
