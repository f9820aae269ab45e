import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { Tollgate, WorkLogEntry } from '../../../client/node/index.ts';
import { DEFAULT_SHUTDOWN_SECONDS } from '../../../client/worker/work-loop.ts';
import { DEFAULT_LEASE_SECONDS, MAX_CONCURRENCY } from '../../../client/worker/worker.ts';
import { limits } from '../../../contract/limits.ts';
import { createClient, resolveCredentials } from '../../connection.ts';
import { exitCodes } from '../../errors.ts';
import { createRangeParser, parseNonNegativeInteger } from '../../options.ts';
import { printDiagnostic } from '../../terminal.ts';
import { handleWithCommand } from './command-handler.ts';
import { assertExecutable } from './run-command.ts';
import { Watchdog } from './watchdog.ts';

interface WorkFlags {
  kind?: string[];
  concurrency: number;
  leaseSeconds: number;
  shutdownSeconds: number;
  inspect?: boolean;
  inspectOnly?: boolean;
}

const CREDENTIAL_VARIABLES = /^TOLLGATE_(KEY|KEY_SECRET|REPLICA_(ACCESS_KEY_ID|SECRET_ACCESS_KEY))$/i;

/** Also drops the key under any other name, as when a wrapper script copies `WORKER_KEY` to `TOLLGATE_KEY`. */
function buildCommandEnvironment(): NodeJS.ProcessEnv {
  const key = resolveCredentials('operator').key.trim();
  return Object.fromEntries(
    Object.entries(process.env).filter(([name, value]) => !CREDENTIAL_VARIABLES.test(name) && !value?.includes(key)),
  );
}

/** The first SIGINT or SIGTERM starts the shutdown, the second releases the running jobs, and the third exits. */
function createShutdownSignals(shutdownSeconds: number): { signal: AbortSignal; releaseSignal: AbortSignal } {
  const [shutdown, release] = [new AbortController(), new AbortController()];
  function advanceShutdown(): void {
    if (release.signal.aborted) process.exit(exitCodes.interrupted);
    const isFirst = !shutdown.signal.aborted;
    const advice = `Running jobs have ${shutdownSeconds} s to finish; a second signal releases them now.`;
    printDiagnostic(isFirst ? `Shutting down. ${advice}` : 'Releasing the running jobs.');
    (isFirst ? shutdown : release).abort();
  }
  for (const name of ['SIGINT', 'SIGTERM']) process.on(name, advanceShutdown);
  return { signal: shutdown.signal, releaseSignal: release.signal };
}

function printLogEntry({ level, orderId, message }: WorkLogEntry): void {
  printDiagnostic(`${level === 'warn' ? 'warning: ' : ''}${orderId ? `${orderId}: ` : ''}${message}`);
}

/** Only a warning, because a kind that was removed from the settings may still have jobs. */
async function warnOfUnknownKinds(tollgate: Tollgate, kinds: string[], signal: AbortSignal): Promise<void> {
  // The claim loop reports a connection or key error.
  const page = await tollgate.listKinds({ signal, retries: 0 }).catch(() => undefined);
  const names = page?.items.map(({ name }) => name);
  for (const kind of kinds) {
    if (names?.includes(kind) === false) printDiagnostic(`warning: --kind ${kind} is not one of ${names.join(', ')}`);
  }
}

async function runWork(program: string, args: string[], flags: WorkFlags): Promise<void> {
  const { kind: kinds, inspect, inspectOnly, ...workOptions } = flags;
  assertExecutable(program);
  const tollgate = createClient('operator');
  const signals = createShutdownSignals(flags.shutdownSeconds);
  await using directory = await mkdtempDisposable(resolve(tmpdir(), 'tollgate-work-'));
  using watchdog = new Watchdog(directory.path);
  const options = { commandLine: { program, args }, env: buildCommandEnvironment(), watchdog };
  if (kinds) void warnOfUnknownKinds(tollgate, kinds, signals.signal);
  printDiagnostic(`Waiting for work from ${tollgate.url}`);
  await tollgate.work({
    ...workOptions,
    ...signals,
    kinds,
    temporaryDirectory: directory.path,
    onLog: printLogEntry,
    handler: inspectOnly ? undefined : (context) => handleWithCommand(options, 'job', context),
    inspect: inspect || inspectOnly ? (context) => handleWithCommand(options, 'inspection', context) : undefined,
  });
}

const collectKinds = (text: string, kinds: string[] = []): string[] => [...kinds, ...text.split(',')];

const HELP = `
The command gets these environment variables:
  TOLLGATE_TASK              "job" or "inspection"
  TOLLGATE_ORDER_ID          the order's id
  TOLLGATE_ORDER_FILE        the order as JSON, with each input's absolute path in files[].path
  TOLLGATE_INPUT_DIRECTORY   the verified inputs
  TOLLGATE_OUTPUT_DIRECTORY  its regular files become the results
  TOLLGATE_PROGRESS_FILE     append lines such as "0.5 Encoding"
  TOLLGATE_RESULT_FILE       write {"result", "units"} for a job, {"units", "rejected": [{"fileId", "reason"}]}
                             for an inspection, or {"reason"} with exit 65

Exit 0 completes the job. Exit 65 fails and refunds it. Any other exit is retried.`;

export function addWorkCommand(program: Command): void {
  program
    .command('work')
    .description('run a command once for each job')
    .usage('[options] -- <command> [args...]')
    .argument('<command>', 'the program, which is run without a shell')
    .argument('[args...]', 'its arguments')
    .option('--kind <kind>', 'take only this kind; repeatable (default: every kind)', collectKinds)
    .option('--concurrency <n>', 'maximum concurrent jobs', createRangeParser(1, MAX_CONCURRENCY), 1)
    .option(
      '--lease-seconds <n>',
      'how long a job survives without a heartbeat',
      createRangeParser(1, limits.leaseSeconds),
      DEFAULT_LEASE_SECONDS,
    )
    .option(
      '--shutdown-seconds <n>',
      'how long jobs may run after SIGINT or SIGTERM',
      parseNonNegativeInteger,
      DEFAULT_SHUTDOWN_SECONDS,
    )
    .option('--inspect', 'also run the command for inspections')
    .option('--inspect-only', 'run the command for inspections, and take no jobs')
    .addHelpText('after', HELP)
    .action(runWork);
}
