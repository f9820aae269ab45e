import { relative } from 'node:path';
import type { Command } from 'commander';
import { formatCount } from '../../client/format.ts';
import {
  DEFAULT_DOWNLOAD_CONNECTIONS,
  listStoredFiles,
  OrderDownload,
} from '../../client/node/download/order-download.ts';
import type { DownloadedFile, FileDownload, Tollgate } from '../../client/node/index.ts';
import { createClient } from '../connection.ts';
import { CliError, toCliError } from '../errors.ts';
import { createInterruptSignal } from '../interrupt.ts';
import { parsePositiveInteger } from '../options.ts';
import { createProgressView, createRetryLogger } from '../progress.ts';
import { printDiagnostic, printJson, printLine } from '../terminal.ts';

interface DownloadFlags {
  out?: string;
  results?: boolean;
  connections: number;
  json?: boolean;
}

async function listDownloads(tollgate: Tollgate, orderId: string, results = false): Promise<FileDownload[]> {
  const order = await tollgate.getOrder(orderId);
  const files = await listStoredFiles(tollgate, orderId, { results });
  if (files.length === 0) {
    throw new CliError(`Order ${orderId} is ${order.status} and has no ${results ? 'results' : 'inputs'} to download.`);
  }
  const omittedCount = (results ? order.results : order.files).length - files.length;
  if (omittedCount > 0) printDiagnostic(`warning: skipping ${formatCount(omittedCount, 'PENDING file')}`);
  if (!results && order.results.length > 0) printDiagnostic('These are the inputs. Add --results for the results.');
  return files;
}

function printReport(files: FileDownload[], outcomes: PromiseSettledResult<DownloadedFile>[], json = false): void {
  const savedFiles = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : []));
  if (json) printJson(savedFiles);
  else for (const { path } of savedFiles) printLine(relative('', path));
  const failures = outcomes.flatMap((outcome, index) =>
    outcome.status === 'rejected' ? [{ name: files[index]?.name, error: toCliError(outcome.reason) }] : [],
  );
  for (const { name, error } of failures) printDiagnostic(`${name}: ${error.message}`);
  const firstError = failures[0]?.error;
  if (firstError)
    throw new CliError(
      `${formatCount(failures.length, 'file')} could not be saved.`,
      firstError.advice,
      firstError.exitCode,
    );
}

async function runDownload(orderId: string, { out, results, connections, json }: DownloadFlags): Promise<void> {
  const tollgate = createClient('customer');
  const files = await listDownloads(tollgate, orderId, results);
  const view = createProgressView();
  const download = await OrderDownload.create(tollgate, orderId, files, {
    directory: out ?? orderId,
    connections,
    signal: createInterruptSignal(),
    onProgress: view.update,
    onRetry: createRetryLogger(view),
  });
  printReport(files, await download.saveAllSettled().finally(view.stop), json);
}

export function addDownloadCommand(program: Command): void {
  program
    .command('download')
    .description("fetch and verify an order's files; nothing is ever overwritten")
    .argument('<order>', 'the order id')
    .option('--results', 'fetch the results instead of the inputs')
    .option('-o, --out <directory>', 'the output directory (default: the order id)')
    .option(
      '--connections <n>',
      'the maximum number of concurrent downloads',
      parsePositiveInteger,
      DEFAULT_DOWNLOAD_CONNECTIONS,
    )
    .option('--json', 'print the saved files as JSON')
    .action(runDownload);
}
