import { setImmediate as drainMicrotasks } from 'node:timers/promises';
import { countWhile } from './sorted.ts';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;

interface Step {
  at: number;
  owner?: { ended: boolean };
  run: () => unknown;
  cancelled?: boolean;
}

/**
 * Runs one step at a time in virtual time, and drains the microtask queue between steps. Running code therefore belongs
 * to the current step's owner. A crash skips the owner's remaining steps, so none of its `catch` or `finally` blocks or
 * timers runs.
 */
export class Scheduler {
  now = Date.UTC(2027, 0, 1);
  owner: Step['owner'];
  /** Orders events that share a value of `now`. */
  stepIndex = 0;
  /** Latest first. */
  readonly #steps: Step[] = [];
  #failure?: { error: unknown };

  /** A promise that `run` returns is awaited, so it must not wait for another step. */
  scheduleStep(delayMs: number, owner: Step['owner'], run: () => unknown): Step {
    const step = { at: this.now + Math.max(0, Math.ceil(delayMs)), owner, run };
    this.#steps.splice(
      countWhile(this.#steps, ({ at }) => at > step.at),
      0,
      step,
    );
    return step;
  }

  /** Ends every process except the caller. */
  discardSteps() {
    this.#steps.length = 0;
  }

  sleep(ms: number) {
    return new Promise<void>((resolve) => this.scheduleStep(ms, this.owner, resolve));
  }

  /** Runs `work` as one step, so that it may do real I/O without affecting the order of other steps. */
  runExclusively<Result>(work: () => Promise<Result>) {
    return new Promise<Result>((resolve) => this.scheduleStep(0, undefined, () => work().then(resolve)));
  }

  /** Starts a process that belongs to no invocation. If it throws, the run fails. */
  spawn(delayMs: number, process: () => Promise<unknown>) {
    this.scheduleStep(delayMs, undefined, () => {
      process().catch((error) => {
        this.#failure ??= { error };
      });
    });
  }

  async run<Result>(main: () => Promise<Result>) {
    let outcome: { result: Result } | undefined;
    this.spawn(0, async () => {
      outcome = { result: await main() };
    });
    while (!outcome) {
      if (this.#failure) throw this.#failure.error;
      const step = this.#steps.pop();
      if (!step)
        throw new Error('Deadlock: no step is scheduled, and the scenario awaits a promise outside the scheduler.');
      if (step.cancelled || step.owner?.ended) continue;
      this.now = step.at;
      this.stepIndex++;
      this.owner = step.owner;
      await step.run();
      await drainMicrotasks();
    }
    return outcome.result;
  }
}
