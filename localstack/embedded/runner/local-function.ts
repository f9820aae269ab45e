import { randomUUID } from 'node:crypto';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import { MiB } from '../../../contract/limits.ts';
import type { Environment } from './environment.ts';
import type { FunctionLog } from './function-log.ts';
import type { Invocation, Outcome, ThreadData } from './function-thread.ts';
import { resolvePackagePath } from './package-files.ts';
import { AWS_ACCOUNT_ID, REGION } from './services.ts';

/** Lambda's size limit on an event and on a response. */
export const MAX_PAYLOAD_BYTES: number = 6 * MiB;

export interface FunctionOptions {
  name: string;
  bundleFile: string;
  timeoutSeconds: number;
  memoryMb: number;
  environment: Environment;
  log: FunctionLog;
}

interface Thread {
  worker: Worker;
  pending: Map<string, (outcome: Outcome) => void>;
}

export class FunctionTimeoutError extends Error {}

function startWorker({ name, bundleFile, memoryMb, environment }: FunctionOptions): Worker {
  const context = {
    functionName: name,
    functionVersion: '$LATEST',
    memoryLimitInMB: String(memoryMb),
    invokedFunctionArn: `arn:aws:lambda:${REGION}:${AWS_ACCOUNT_ID}:function:${name}`,
  };
  return new Worker(resolvePackagePath('dist/cli/function-thread.mjs'), {
    workerData: {
      bundleUrl: pathToFileURL(bundleFile).href,
      context,
      isBackground: name === 'replicate',
    } satisfies ThreadData,
    env: {
      ...environment,
      AWS_LAMBDA_FUNCTION_NAME: name,
      AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(memoryMb),
      LAMBDA_TASK_ROOT: dirname(bundleFile),
    },
    resourceLimits: { maxOldGenerationSizeMb: memoryMb },
    stdout: true,
    stderr: true,
  });
}

/** Runs one Lambda bundle in a worker thread that all its invocations share. */
export class LocalFunction {
  readonly #options: FunctionOptions;
  readonly #threads = new Set<Thread>();
  #current: Thread | undefined;
  #closed = false;

  constructor(options: FunctionOptions) {
    this.#options = options;
  }

  warm(): Thread {
    if (this.#closed) throw new Error('The stack has stopped.');
    this.#current ??= this.#startThread();
    return this.#current;
  }

  /** Logs a failure, as Lambda does, and rethrows it. */
  async invoke<Result>(event: object): Promise<Result> {
    try {
      const outcome = await this.#run(this.warm(), JSON.stringify(event));
      if ('error' in outcome) throw outcome.error;
      if (Buffer.byteLength(outcome.response) > MAX_PAYLOAD_BYTES)
        throw new Error("The response exceeds Lambda's 6 MB limit.");
      return JSON.parse(outcome.response);
    } catch (error) {
      if (!this.#closed) this.#options.log.error(this.#options.name, error);
      throw error;
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#threads].map(({ worker }) => worker.terminate()));
  }

  /** Only terminating the thread stops a timed-out invocation, so the thread is retired and terminates once idle. */
  #run(thread: Thread, event: string): Promise<Outcome> {
    const id = randomUUID();
    const { timeoutSeconds } = this.#options;
    return new Promise((resolve) => {
      const settle = (outcome: Outcome): void => {
        clearTimeout(timer);
        thread.pending.delete(id);
        if (thread !== this.#current && thread.pending.size === 0) void thread.worker.terminate();
        resolve(outcome);
      };
      const timer = setTimeout(() => {
        this.#retire(thread);
        settle({ id, error: new FunctionTimeoutError(`Timed out after ${timeoutSeconds} s.`) });
      }, timeoutSeconds * 1000);
      thread.pending.set(id, settle);
      thread.worker.postMessage({ id, event, deadline: Date.now() + timeoutSeconds * 1000 } satisfies Invocation);
    });
  }

  #retire(thread: Thread): void {
    if (thread === this.#current) this.#current = undefined;
  }

  #startThread(): Thread {
    const { name, log } = this.#options;
    const worker = startWorker(this.#options);
    const thread: Thread = { worker, pending: new Map() };
    log.captureOutput(name, worker.stdout);
    log.captureOutput(name, worker.stderr);
    worker.on('message', (outcome: Outcome) => thread.pending.get(outcome.id)?.(outcome));
    worker.on('error', (error) => log.error(name, error));
    worker.on('exit', (exitCode) => {
      this.#retire(thread);
      this.#threads.delete(thread);
      const error = new Error(`The function exited with code ${exitCode}.`);
      for (const [id, settle] of thread.pending) settle({ id, error });
    });
    this.#threads.add(thread);
    return thread;
  }
}

export type Invocable = Pick<LocalFunction, 'invoke'>;
