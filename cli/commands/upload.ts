import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Command } from 'commander';
import { formatBytes, formatCount, formatNumber } from '../../client/format.ts';
import { folderStore, hasCode, type Order, type ResumeStore } from '../../client/node/index.ts';
import { createClient } from '../connection.ts';
import { CliError, exitCodes } from '../errors.ts';
import { findFiles } from '../find-files.ts';
import { createInterruptSignal } from '../interrupt.ts';
import { parseJsonObject, parseNonNegativeInteger, parsePositiveInteger } from '../options.ts';
import { createProgressView, createRetryLogger } from '../progress.ts';
import { printDiagnostic, printJson, printLine } from '../terminal.ts';
import { createProgressLogger, followJob } from './follow-job.ts';
import { formatMeasuredPrice, promptForPrice } from './price-prompt.ts';

interface UploadFlags {
  kind?: string;
  units?: number;
  maxPrice?: number;
  account?: string;
  contentType?: string;
  reference?: string;
  metadata?: Record<string, unknown>;
  confirm: boolean;
  autoConfirm?: boolean;
  ignorePaidOrder?: string;
  connections?: number;
  wait?: boolean;
  json?: boolean;
}

/** A read-only home directory, as in many containers, disables resuming and does not fail the upload. */
function createResumeStore(): ResumeStore {
  const stateDirectory = process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state');
  const store = folderStore(join(stateDirectory, 'tollgate', 'uploads'));
  let isWritable = true;
  return {
    get: store.get,
    delete: (name) => isWritable && store.delete(name),
    set(name, value) {
      if (!isWritable) return;
      try {
        store.set(name, value);
      } catch (error) {
        isWritable = false;
        printDiagnostic(
          `warning: running this again will start a new order. Set XDG_STATE_HOME. ${(error as Error).message}`,
        );
      }
    },
  };
}

function formatOrderSummary(order: Order): string {
  const { price, charged, refunded } = order;
  const refund = refunded ? `, ${formatNumber(refunded)} refunded` : '';
  const cost = charged === undefined ? `price ${price}` : `${formatCount(charged, 'credit')} charged${refund}`;
  return `${order.id} ${order.status}: ${formatCount(order.fileCount, 'file')}, ${formatBytes(order.totalBytes)}, ${cost}`;
}

function rethrowWithPrice(error: unknown): never {
  if (!hasCode(error, 'order_changed') || !error.order) throw error;
  const { id, price } = error.order;
  throw new CliError(
    `${formatMeasuredPrice(error.order)} It was not accepted, so order ${id} was not charged.`,
    `To pay it, run the same command with --max-price ${price}.`,
    exitCodes.priceNotAccepted,
  );
}

async function runUpload(
  paths: string[],
  { account, contentType, connections, wait, json, ...flags }: UploadFlags,
): Promise<void> {
  const files = findFiles(paths).map((file) => ({ ...file, contentType }));
  const view = createProgressView();
  const signal = createInterruptSignal();
  const tollgate = createClient('customer', { connections, resumeStore: createResumeStore() });
  const order = await tollgate
    .submit({
      ...flags,
      files,
      accountId: account,
      signal,
      onOrder: ({ id }, resumed) => view.printMessage(`${resumed ? 'Resuming' : 'Created'} order ${id}`),
      onReplace: ({ id }) => view.printMessage(`Cancelled unpaid order ${id}, which this upload replaces`),
      onProgress: view.update,
      onRetry: createRetryLogger(view),
      onInspection: createProgressLogger('Waiting for the inspection', view.printMessage),
      acceptPrice: (measuredOrder, promptSignal) => {
        view.stop();
        return promptForPrice(measuredOrder, promptSignal);
      },
    })
    .catch(rethrowWithPrice)
    .finally(view.stop);
  if (signal.aborted && order.confirmedAt)
    printDiagnostic(`The interrupt came too late: order ${order.id} had been confirmed.`);
  const printOrder = (current: Order): void => (json ? printJson(current) : printLine(formatOrderSummary(current)));
  if (wait && !signal.aborted) await followJob(tollgate, order.id, printOrder, signal);
  else printOrder(order);
}

export function addUploadCommand(program: Command): void {
  program
    .command('upload')
    .description('create an order, upload its files and confirm it; run it again to resume')
    .argument('<path...>', 'files and directories; slot=path puts them in a slot')
    .option('--kind <kind>', 'the kind of order')
    .option(
      '--units <n>',
      'the upper bound of a metered order; optional if its kind is inspected',
      parseNonNegativeInteger,
    )
    .option('--max-price <credits>', 'pay a measured price up to this without asking', parseNonNegativeInteger)
    .option('--reference <text>', 'your own case number or title, by which the order can be found')
    .option('--metadata <json>', 'a JSON object to store with the order', parseJsonObject)
    .option('--content-type <type>', 'the media type of every file (default: by extension)')
    .option('--account <id>', 'the account that owns the order; required with an admin key')
    .option('--no-confirm', 'leave the order WAITING')
    .option('--auto-confirm', 'have the server confirm once every file is stored')
    .option('--wait', "print the job's progress until it ends")
    .option('--ignore-paid-order <id>', 'open a new order although an earlier attempt was paid as this one')
    .option('--connections <n>', 'maximum concurrent uploads (default: 32)', parsePositiveInteger)
    .option('--json', 'print the order as JSON')
    .action(runUpload);
}
