import { join } from 'node:path';
import type { Readable } from 'node:stream';
import type { Harness } from '../client/fixture.ts';
import { runCliIn } from './run-cli.ts';
import { runCliInProcess } from './run-in-process.ts';

function buildEnvironment(harness: Harness) {
  const XDG_STATE_HOME = join(harness.directory, '.state');
  return { TOLLGATE_URL: harness.proxy.url, TOLLGATE_KEY: harness.key, XDG_STATE_HOME };
}

/** Runs a command in the test's directory, as the test's account. */
export const runCli = (harness: Harness, args: string[], env = {}, terminalInput?: Readable) =>
  runCliInProcess(harness.directory, args, { ...buildEnvironment(harness), ...env }, terminalInput);

/** Like `runCli`, as a process of the built CLI. */
export const spawnCli = (harness: Harness, args: string[]) =>
  runCliIn(harness.directory, args, buildEnvironment(harness));
