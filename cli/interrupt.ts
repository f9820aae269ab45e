import { CliError, exitCodes } from './errors.ts';

/** Aborts on the first SIGINT or SIGTERM, so that the command can clean up. A second one terminates the process. */
export function createInterruptSignal(): AbortSignal {
  const controller = new AbortController();
  const error = new CliError('Interrupted.', 'Run the same command again to resume.', exitCodes.interrupted);
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => controller.abort(error));
  return controller.signal;
}
