import { Command, CommanderError } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { addDevCommand } from './commands/dev.ts';
import { addDownloadCommand } from './commands/download.ts';
import { addOperatorCommands } from './commands/operator/index.ts';
import { addUploadCommand } from './commands/upload.ts';
import { addWorkCommand } from './commands/work/work.ts';
import { exitCodes, toCliError } from './errors.ts';
import { printDiagnostic } from './terminal.ts';

function reportError(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : exitCodes.usage;
  const { message, advice, exitCode } = toCliError(error);
  for (const line of `error: ${message}`.split('\n')) printDiagnostic(line);
  if (advice) printDiagnostic(advice);
  return exitCode;
}

/** Runs the command in `args`, which follow the name of the executable. Resolves to its exit code. */
export function runProgram(args: string[]): Promise<number> {
  const program = new Command('tollgate')
    .description('Uploads for products that charge per job')
    .version(manifest.version)
    .showHelpAfterError('Add --help to see the usage.')
    .exitOverride();

  addDevCommand(program);
  addUploadCommand(program);
  addDownloadCommand(program);
  addWorkCommand(program);
  addOperatorCommands(program);

  return program.parseAsync(args, { from: 'user' }).then(() => 0, reportError);
}
