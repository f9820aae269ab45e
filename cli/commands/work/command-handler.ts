import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { AttemptError, PermanentError } from '../../../client/worker/errors.ts';
import { parseFields } from '../../../client/worker/outcomes.ts';
import type { WorkContext } from '../../../client/worker/types.ts';
import type { WorkType } from '../../../client/worker/worker.ts';
import { readProgressFile, readResultFile } from './command-files.ts';
import { type CommandExit, type CommandLine, runCommand } from './run-command.ts';
import type { Watchdog } from './watchdog.ts';

/** `EX_DATAERR` of sysexits.h. */
const PERMANENT_FAILURE_EXIT_CODE = 65;
const PROGRESS_POLL_INTERVAL_MS = 250;

const resultFieldNames: Record<WorkType, string[]> = { job: ['result', 'units'], inspection: ['units', 'rejected'] };

export interface CommandOptions {
  commandLine: CommandLine;
  /** Holds no credential of the worker. */
  env: NodeJS.ProcessEnv;
  watchdog: Watchdog;
}

async function writeOrderFile({ order, downloadInputs }: WorkContext, path: string): Promise<void> {
  const downloads = await downloadInputs();
  const files = order.files.map((file, index) => ({ ...file, path: downloads[index]?.path }));
  await writeFile(path, JSON.stringify({ ...order, files }));
}

function pollProgress({ reportProgress }: WorkContext, path: string): Disposable {
  return setInterval(async () => {
    const progress = await readProgressFile(path);
    if (progress) reportProgress(progress.fraction, progress.message);
  }, PROGRESS_POLL_INTERVAL_MS);
}

/** The summary comes last, because the server keeps the end of long diagnostics. */
const appendSummary = ({ stderrTail }: CommandExit, summary: string): string =>
  `${stderrTail.trimEnd()}\n${summary}`.trimStart();

async function readOutcome(type: WorkType, exit: CommandExit, resultFile: string): Promise<object> {
  if (exit.exitCode === 0) {
    return parseFields(await readResultFile(resultFile), 'TOLLGATE_RESULT_FILE', resultFieldNames[type]);
  }
  const summary = `The command ${exit.signalName ? `was killed by ${exit.signalName}` : `exited with ${exit.exitCode}`}.`;
  const diagnostics = appendSummary(exit, summary);
  if (exit.exitCode !== PERMANENT_FAILURE_EXIT_CODE) throw new AttemptError(summary, { diagnostics });
  const { reason, rejected } = Object(await readResultFile(resultFile).catch(() => undefined));
  if (type === 'inspection' && Array.isArray(rejected) && rejected.length > 0) return { rejected };
  throw new PermanentError(typeof reason === 'string' ? reason : undefined, { diagnostics });
}

/** Runs the command for one attempt, and returns or throws what a `work` function would. */
export async function handleWithCommand(
  options: CommandOptions,
  type: WorkType,
  context: WorkContext,
): Promise<object> {
  const { directory, signal } = context;
  const variables = {
    TOLLGATE_TASK: type,
    TOLLGATE_ORDER_ID: context.order.id,
    TOLLGATE_INPUT_DIRECTORY: context.inputDirectory,
    TOLLGATE_OUTPUT_DIRECTORY: context.outputDirectory,
    TOLLGATE_ORDER_FILE: join(directory, 'order.json'),
    TOLLGATE_RESULT_FILE: join(directory, 'result.json'),
    TOLLGATE_PROGRESS_FILE: join(directory, 'progress.txt'),
  };
  await writeOrderFile(context, variables.TOLLGATE_ORDER_FILE);
  using _poller = pollProgress(context, variables.TOLLGATE_PROGRESS_FILE);
  const env = { ...options.env, ...variables };
  const exit = await runCommand(options.commandLine, { env, signal, watchdog: options.watchdog });
  return await readOutcome(type, exit, variables.TOLLGATE_RESULT_FILE);
}
