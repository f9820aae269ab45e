import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { DEFAULT_POLL_MS } from '../state/refresh.ts';
import { useAction } from '../state/use-action.ts';
import { useLoad } from '../state/use-load.ts';
import { Segmented } from '../ui/segmented.tsx';
import { callLocalRoute } from './local-routes.ts';
import { RaceButton } from './race-button.tsx';

function Switch({ label, path, states }: { label: string; path: string; states: string[] }): VNode {
  const loaded = useLoad(
    () => callLocalRoute<{ state: string }>('GET', path),
    [],
    () => DEFAULT_POLL_MS,
  );
  const [error, setError] = useState<Error>();
  const { run } = useAction(setError);
  const setState = (state: string): unknown =>
    run(() => callLocalRoute('PUT', path, { state }).then(() => setError(undefined)));
  return (
    <div class="row">
      <span>{label}</span>
      {loaded.data && <Segmented label={label} options={states} value={loaded.data.state} onChange={setState} />}
      <small role="status">{(error ?? loaded.error)?.message}</small>
    </div>
  );
}

export function LocalTools(): VNode {
  return (
    <aside class="local-tools" aria-label="Local stack">
      <strong>Local stack</strong>
      <Switch label="Replica" path="replica" states={['up', 'slow', 'down']} />
      <Switch label="Demo worker" path="worker" states={['off', 'on']} />
      <RaceButton />
    </aside>
  );
}
