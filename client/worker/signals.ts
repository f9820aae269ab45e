import { addAbortListener } from 'node:events';
import { createChildSignal } from '../retry.ts';

type Operation<Result> = (signal: AbortSignal) => Promise<Result>;

/** `setTimeout` fires at once for a longer delay. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Runs `operation` with a signal that aborts `graceMs` after `signal` does, or after the call if it already has. */
export async function withGracePeriod<Result>(
  signal: AbortSignal,
  graceMs: number,
  operation: Operation<Result>,
): Promise<Result> {
  const expiry = new AbortController();
  using resources = new DisposableStack();
  const startTimer = (): void => {
    if (resources.disposed || graceMs > MAX_TIMER_MS) return;
    resources.use(setTimeout(() => expiry.abort(signal.reason), graceMs));
  };
  resources.use(addAbortListener(createChildSignal(signal), startTimer));
  return await operation(expiry.signal);
}

/** Unlike `AbortSignal.timeout`, leaves no timer behind. */
export async function withTimeout<Result>(
  signal: AbortSignal,
  timeoutMs: number,
  operation: Operation<Result>,
): Promise<Result> {
  const timeout = new AbortController();
  using _timer = setTimeout(() => timeout.abort(new Error(`No response within ${timeoutMs} ms`)), timeoutMs);
  return await operation(AbortSignal.any([signal, timeout.signal]));
}

/** Settles as `promise` does, or rejects with the signal's reason if that aborts first. */
export async function raceWithSignal<Result>(promise: Promise<Result>, signal: AbortSignal): Promise<Result> {
  const { promise: aborted, reject } = Promise.withResolvers<never>();
  using _listener = addAbortListener(signal, () => reject(signal.reason));
  return await Promise.race([promise, aborted]);
}
