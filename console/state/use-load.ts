import { useEffect, useMemo, useState } from 'preact/hooks';
import { hasCode } from '../../client/errors.ts';
import { POLL_EVENT, REFRESH_EVENT, refreshData, schedulePoll } from './refresh.ts';

/** After a failed reload, has both the `error` and the previous `data`, unless that has been deleted. */
export interface LoadState<Data> {
  data?: Data;
  error?: Error;
}

type Load<Data> = (options: { signal: AbortSignal }) => Promise<Data>;
/** The maximum delay until the next poll, or `undefined` if `data` is final. */
type GetPollMs<Data> = (data: Data) => number | undefined;

const RETRY_MS = 5000;

/** A repeat of the request would get the same error. */
const isPermanent = (error: Error): boolean =>
  hasCode(error, 'invalid_input', 'too_large', 'unauthenticated', 'forbidden', 'not_found');

function startPolling<Data>(
  load: Load<Data>,
  getPollMs: GetPollMs<Data> | undefined,
  onResult: (loaded: LoadState<Data>) => void,
): () => void {
  let data: Data | undefined;
  /** False while a request is in flight, so that a poll never aborts a slow one. */
  let awaitsPoll = false;
  let requestController: AbortController | undefined;
  const getDelayMs = (error?: Error): number | undefined => {
    if (error) return isPermanent(error) ? undefined : RETRY_MS;
    return data && getPollMs?.(data);
  };
  const loadData = async ({ isRefresh = false } = {}): Promise<void> => {
    awaitsPoll = false;
    requestController?.abort();
    requestController = new AbortController();
    const { signal } = requestController;
    const outcome: LoadState<Data> = await load({ signal }).then(
      (data) => ({ data }),
      (error) => ({ error }),
    );
    if (signal.aborted) return;
    const { error } = outcome;
    data = error && !hasCode(error, 'not_found') ? data : outcome.data;
    onResult({ data, error });
    // The refresh reloads the session, which then signs the user out.
    if (!isRefresh && hasCode(error, 'unauthenticated')) return refreshData();
    const delayMs = getDelayMs(error);
    awaitsPoll = delayMs !== undefined;
    if (delayMs !== undefined) schedulePoll(delayMs);
  };
  const listenerController = new AbortController();
  const listenerOptions = { signal: listenerController.signal };
  document.addEventListener(REFRESH_EVENT, () => loadData({ isRefresh: true }), listenerOptions);
  document.addEventListener(POLL_EVENT, () => awaitsPoll && loadData(), listenerOptions);
  document.addEventListener('visibilitychange', () => document.hidden || loadData(), listenerOptions);
  void loadData();
  return () => {
    listenerController.abort();
    requestController?.abort();
  };
}

/** Calls `load` when `inputs` change and on `refreshData`. While the tab is visible, it also polls and retries failures. */
export function useLoad<Data>(load: Load<Data>, inputs: unknown[], getPollMs?: GetPollMs<Data>): LoadState<Data> {
  const query = useMemo(() => ({ load, pollMs: getPollMs }), inputs);
  const [state, setState] = useState<LoadState<Data> & { query?: unknown }>({});
  useEffect(() => startPolling(query.load, query.pollMs, (loaded) => setState({ ...loaded, query })), [query]);
  return state.query === query ? state : {};
}
