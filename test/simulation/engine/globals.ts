import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import type { SeededRandom } from './random.ts';
import type { Scheduler } from './scheduler.ts';

function createVirtualTimers(scheduler: Scheduler) {
  const setTimeout = (callback: () => void, ms = 0) =>
    scheduler.scheduleStep(ms, scheduler.owner, () => void callback());
  const cancelTimer = (timer) => timer && Object.assign(timer, { cancelled: true });

  function setInterval(callback: () => void, ms: number) {
    const timer = { cancelled: false };
    const runTick = () => {
      if (timer.cancelled) return;
      setTimeout(runTick, ms);
      callback();
    };
    setTimeout(runTick, ms);
    return timer;
  }

  return { setTimeout, setInterval, clearTimeout: cancelTimer, clearInterval: cancelTimer };
}

/** The native functions resolve from another thread, during whichever step is then running. */
const SYNCHRONOUS_WEB_ASSEMBLY = {
  compile: async (bytes: BufferSource) => new WebAssembly.Module(bytes),
  instantiate: async (module: WebAssembly.Module, imports) => new WebAssembly.Instance(module, imports),
};

/**
 * Replaces the global timers and random sources during `work`, so only one simulation can run at a time. Heartbeats,
 * timeouts, both SDKs' backoff, key generation and the emulators' ids use those instead of the injected clock.
 */
export async function withSeededGlobals<Result>(
  scheduler: Scheduler,
  random: SeededRandom,
  work: () => Promise<Result>,
) {
  const timers = createVirtualTimers(scheduler);

  function createTimeoutSignal(ms: number) {
    const controller = new AbortController();
    timers.setTimeout(() => controller.abort(new DOMException('The operation timed out.', 'TimeoutError')), ms);
    return controller.signal;
  }

  const randomUUID = () => random.nextNonce().replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  const replacements = [
    [globalThis, timers],
    [WebAssembly, SYNCHRONOUS_WEB_ASSEMBLY],
    [AbortSignal, { timeout: createTimeoutSignal }],
    [Date, { now: () => scheduler.now }],
    [Math, { random: random.nextFloat }],
    [crypto, { randomBytes: random.nextBytes, randomUUID }],
  ];
  const originals = replacements.map(([target, members]) => [
    target,
    Object.fromEntries(Object.keys(members).map((name) => [name, target[name]])),
  ]);
  const assignMembers = (pairs) => {
    for (const [target, members] of pairs) Object.assign(target, members);
    syncBuiltinESMExports();
  };
  assignMembers(replacements);
  return work().finally(() => assignMembers(originals));
}
