import { AsyncLocalStorage } from 'node:async_hooks';
import type { Readable } from 'node:stream';
import { runProgram } from '../../cli/program.ts';

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;
/** A command's backoff and poll delays are divided by this. Longer timers are timeouts, and stay as they are. */
const TIMER_SPEEDUP = 8;
const MAX_BACKOFF_MS = 15_000;

/** Tells a command's output and timers from those of the test that runs beside it. */
const commandOutput = new AsyncLocalStorage<{ stdout: string; stderr: string }>();
let isRunning = false;

function replaceProperty(stubs: DisposableStack, target: object, name: string, value: unknown) {
  const original = Object.getOwnPropertyDescriptor(target, name);
  Object.defineProperty(target, name, { value, configurable: true, writable: true });
  stubs.defer(() => (original ? Object.defineProperty(target, name, original) : delete target[name]));
}

function captureOutput(stubs: DisposableStack, name: 'stdout' | 'stderr') {
  const write = process[name].write.bind(process[name]);
  replaceProperty(stubs, process[name], 'write', (chunk, ...rest) => {
    const output = commandOutput.getStore();
    if (!output) return write(chunk, ...rest);
    output[name] += chunk;
    return true;
  });
}

/**
 * Like `runCliIn`, without the cost of a process. Commands cannot overlap, because they share this process's directory
 * and environment. `terminalInput` simulates a terminal.
 */
export async function runCliInProcess(directory: string, args: string[], env = {}, terminalInput?: Readable) {
  if (isRunning) throw new Error(`Cannot run "${args.join(' ')}" while another command runs in this process.`);
  using stubs = new DisposableStack();
  isRunning = true;
  stubs.defer(() => {
    isRunning = false;
  });
  stubs.adopt(process.cwd(), (previousDirectory) => process.chdir(previousDirectory));
  process.chdir(directory);
  replaceProperty(stubs, process, 'env', { HOME: directory, AWS_EC2_METADATA_DISABLED: 'true', ...env });
  for (const name of ['stdout', 'stderr'] as const) {
    captureOutput(stubs, name);
    replaceProperty(stubs, process[name], 'isTTY', Boolean(terminalInput));
  }
  if (terminalInput) replaceProperty(stubs, process, 'stdin', Object.assign(terminalInput, { isTTY: true }));
  for (const signal of SIGNALS) {
    const originalListeners = new Set(process.listeners(signal));
    stubs.defer(() => {
      for (const listener of new Set(process.listeners(signal)).difference(originalListeners))
        process.off(signal, listener);
    });
  }
  const startTimer = setTimeout;
  replaceProperty(stubs, globalThis, 'setTimeout', (callback, delayMs, ...rest) => {
    const isShortened = commandOutput.getStore() && delayMs <= MAX_BACKOFF_MS;
    return startTimer(callback, isShortened ? delayMs / TIMER_SPEEDUP : delayMs, ...rest);
  });
  const output = { stdout: '', stderr: '' };
  const code = await commandOutput.run(output, () => runProgram(args));
  return { code, ...output };
}
