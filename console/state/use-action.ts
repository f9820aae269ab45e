import { useRef, useState } from 'preact/hooks';
import { generateId } from '../../client/ids.ts';
import { hasCode } from '../../client/index.ts';
import { refreshData } from './refresh.ts';

export interface Action {
  busy: boolean;
  /**
   * Ignored while an earlier run is pending, which absorbs double clicks. `idempotencyKey` is reused until a run
   * succeeds, so a retry after a lost response is applied once.
   */
  run(action: (idempotencyKey: string) => Promise<unknown>): Promise<void>;
}

export function useAction(onError: (error: Error) => void): Action {
  const [busy, setBusy] = useState(false);
  const isRunning = useRef(false);
  const idempotencyKey = useRef<string | undefined>(undefined);
  const run: Action['run'] = async (action) => {
    if (isRunning.current) return;
    isRunning.current = true;
    setBusy(true);
    try {
      idempotencyKey.current ??= generateId();
      await action(idempotencyKey.current);
      idempotencyKey.current = undefined;
    } catch (error) {
      // An earlier run was applied with a different body, so the next run needs a new key.
      if (hasCode(error, 'idempotency_mismatch')) idempotencyKey.current = undefined;
      onError(error as Error);
    }
    isRunning.current = false;
    setBusy(false);
    refreshData();
  };
  return { busy, run };
}
