import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { addAbortListener, once } from 'node:events';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { WorkerError } from '../../../client/worker/errors.ts';
import { CliError, exitCodes } from '../../errors.ts';
import { ProcessTree } from './process-tree.ts';
import type { Watchdog } from './watchdog.ts';

const KILL_DELAY_MS = 2000;
/** A daemon that left the process tree may hold the standard error pipe open indefinitely. */
const PIPE_CLOSE_TIMEOUT_MS = 1000;
const STDERR_TAIL_BYTES = 4096;

export interface CommandLine {
  program: string;
  args: string[];
}

export interface CommandExit {
  /** Null if a signal ended the command. */
  exitCode: number | null;
  signalName: NodeJS.Signals | null;
  stderrTail: string;
}

interface RunOptions {
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  watchdog: Watchdog;
}

function createSpawnError(program: string, reason: string): CliError {
  const advice = 'Check its path, its permissions and the interpreter on its #! line.';
  return new CliError(`Cannot run ${program}: ${reason}.`, advice, exitCodes.usage);
}

function isExecutableFile(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Reports a mistyped command at startup, instead of at the first job. */
export function assertExecutable(program: string): void {
  const { PATH } = process.env;
  if (process.platform === 'win32' || PATH === undefined) return;
  const paths = program.includes('/') ? [program] : PATH.split(delimiter).map((directory) => join(directory, program));
  if (!paths.some(isExecutableFile)) throw createSpawnError(program, 'no executable file has that name');
}

async function spawnCommand(
  { program, args }: CommandLine,
  env: NodeJS.ProcessEnv,
): Promise<ChildProcessByStdio<null, null, Readable>> {
  try {
    // `detached` starts a session, so a terminal's Ctrl-C reaches only the worker.
    const child = spawn(program, args, { env, detached: true, stdio: ['ignore', 'inherit', 'pipe'] });
    await once(child, 'spawn');
    return child;
  } catch (error) {
    throw new WorkerError(createSpawnError(program, (error as Error).message));
  }
}

/** Resolves once the command has exited and its remaining descendants have been killed. */
export async function runCommand(
  commandLine: CommandLine,
  { env, signal, watchdog }: RunOptions,
): Promise<CommandExit> {
  signal.throwIfAborted();
  const child = await spawnCommand(commandLine, env);
  let stderrTail = Buffer.alloc(0);
  child.stderr.on('data', (chunk: Buffer) => {
    process.stderr.write(chunk);
    stderrTail = Buffer.concat([stderrTail, chunk]).subarray(-STDERR_TAIL_BYTES);
  });
  {
    const tree = new ProcessTree(child.pid as number);
    using resources = new DisposableStack();
    resources.use(watchdog.watchGroup(child.pid as number));
    resources.defer(() => tree.kill('SIGKILL'));
    const terminate = (): void => {
      if (resources.disposed) return;
      tree.kill('SIGTERM');
      resources.use(setTimeout(() => tree.kill('SIGKILL'), KILL_DELAY_MS));
    };
    resources.use(addAbortListener(signal, terminate));
    await once(child, 'exit');
  }
  await finished(child.stderr, { signal: AbortSignal.timeout(PIPE_CLOSE_TIMEOUT_MS) }).catch(() => undefined);
  child.stderr.destroy();
  return { exitCode: child.exitCode, signalName: child.signalCode, stderrTail: stderrTail.toString() };
}
