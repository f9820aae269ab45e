import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { CLI_FILE } from '../../localstack/embedded/runner/package-files.ts';
import type { BenchmarkEnvironment } from './environment.ts';

export interface CliRun {
  child: ChildProcess;
  /** The standard output. Rejects on a nonzero exit code, but not on a signal. */
  output: Promise<string>;
}

export function runCli({ api, directory }: Pick<BenchmarkEnvironment, 'api' | 'directory'>, args: string[]): CliRun {
  const env = { ...process.env, TOLLGATE_URL: api.url, TOLLGATE_KEY: api.key, XDG_STATE_HOME: directory };
  const child = spawn(process.execPath, [CLI_FILE, ...args], { env });
  const output = Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]).then(([out, notes]) => {
    if (child.exitCode) throw new Error(`tollgate ${args[0]} failed: ${notes}`);
    return out;
  });
  return { child, output };
}
