import pLimit from 'p-limit';
import { formatBytes, formatCount } from '../../../../client/format.ts';
import {
  FILE_PREFIX,
  getManifestPrefix,
  MANIFEST_PREFIX,
  type Manifest,
  parseObjectKey,
} from '../../../../contract/object-keys.ts';
import { MAX_MANIFEST_BYTES, parseManifest } from '../../../../contract/schemas/manifest.ts';
import { CliError, exitCodes, toCliError } from '../../../errors.ts';
import { createInterruptSignal } from '../../../interrupt.ts';
import { printDiagnostic, printJson, printLine } from '../../../terminal.ts';
import type { OutputFlags } from '../command.ts';
import { printTable, withProgress } from '../output.ts';
import type { ListedObject } from './list-objects.ts';
import { createReplicaReader, type ReplicaFlags, type ReplicaReader } from './replica.ts';
import { type FileOutcome, type RecoveryContext, saveFiles } from './save.ts';

export interface RecoverFlags extends OutputFlags, ReplicaFlags {
  order?: string;
}

interface RecoveryReport {
  fetchedBytes: number;
  files: FileOutcome[];
  problems: (Partial<FileOutcome> & { name: string })[];
  /** Ids of orders that have objects but no manifest, so their file names are unknown. */
  withoutManifest: string[];
}

const MANIFEST_CONCURRENCY = 8;
const DOWNLOAD_CONCURRENCY = 16;

async function readManifest(replica: ReplicaReader, { key, size }: ListedObject): Promise<Manifest> {
  if (size > MAX_MANIFEST_BYTES)
    throw new Error(`Manifest ${key} is ${size} bytes; the maximum is ${MAX_MANIFEST_BYTES}.`);
  return parseManifest(key, await replica.readText(key));
}

async function recoverManifest(
  context: RecoveryContext,
  manifestObject: ListedObject,
  report: RecoveryReport,
): Promise<void> {
  if (context.signal.aborted) return;
  try {
    await saveFiles(context, await readManifest(context.replica, manifestObject));
  } catch (error) {
    report.problems.push({
      name: manifestObject.key,
      problem: `The manifest's files were not recovered. ${toCliError(error).message}`,
    });
  }
}

async function listOrderIds(replica: ReplicaReader): Promise<string[]> {
  const orderIds = new Set<string>();
  for await (const page of replica.listObjects(FILE_PREFIX)) {
    for (const object of page.map(({ key }) => parseObjectKey(key))) if (object) orderIds.add(object.orderId);
  }
  return [...orderIds];
}

async function recoverOrders(context: RecoveryContext, report: RecoveryReport, orderId?: string): Promise<void> {
  const { replica, signal } = context;
  const orderIdsWithManifest = new Set<string | undefined>();
  for await (const page of replica.listObjects(orderId === undefined ? MANIFEST_PREFIX : getManifestPrefix(orderId))) {
    for (const { key } of page) orderIdsWithManifest.add(key.split('/')[1]);
    await pLimit(MANIFEST_CONCURRENCY).map(page, (manifestObject) => recoverManifest(context, manifestObject, report));
    signal.throwIfAborted();
  }
  if (orderIdsWithManifest.size === 0) {
    const advice = 'Manifests are written only for confirmed orders. Check --bucket and --order.';
    throw new CliError(`The replica has no manifest${orderId ? ` for ${orderId}` : ''}.`, advice);
  }
  if (orderId === undefined) {
    report.withoutManifest = (await listOrderIds(replica)).filter((id) => !orderIdsWithManifest.has(id));
  }
}

function formatSummary({ files, problems, fetchedBytes }: RecoveryReport): string {
  const existingCount = files.filter((file) => file.wasPresent).length;
  const fetchedText = `${formatCount(files.length - existingCount, 'file')} (${formatBytes(fetchedBytes)})`;
  return `Recovered ${fetchedText}; ${existingCount} already present; ${formatCount(problems.length, 'problem')}.`;
}

function printReport(report: RecoveryReport): void {
  printTable(report.problems, {
    order: (item) => item.orderId,
    problem: (item) => item.problem,
    name: (item) => item.name,
  });
  printLine(formatSummary(report));
  const unverifiedCount = report.files.filter((file) => file.unverified).length;
  if (unverifiedCount > 0) {
    printDiagnostic(
      `warning: checked only the size of ${formatCount(unverifiedCount, 'file')} with no checksum. --json marks them.`,
    );
  }
  const supersededCount = report.files.filter((file) => file.superseded).length;
  if (supersededCount > 0) {
    const files = formatCount(supersededCount, 'superseded file');
    printDiagnostic(`warning: saved ${files} that the table lost in a restore. --json marks them.`);
  }
  if (report.withoutManifest.length === 0) return;
  const orders = formatCount(report.withoutManifest.length, 'order');
  printDiagnostic(`warning: skipped ${orders} with no manifest, which is normal before confirm. --json lists them.`);
}

export async function runRecover(directory: string, flags: RecoverFlags): Promise<void> {
  const report: RecoveryReport = { fetchedBytes: 0, files: [], problems: [], withoutManifest: [] };
  const context: RecoveryContext = {
    replica: createReplicaReader(flags),
    directory,
    limitFiles: pLimit(DOWNLOAD_CONCURRENCY),
    limitConnections: pLimit(DOWNLOAD_CONCURRENCY),
    signal: createInterruptSignal(),
    onBytes: (bytes) => {
      report.fetchedBytes += bytes;
    },
    onFile: (outcome) => (outcome.problem ? report.problems : report.files).push(outcome),
  };
  await withProgress(
    () => formatSummary(report),
    () => recoverOrders(context, report, flags.order),
  );
  if (flags.json) printJson(report);
  else printReport(report);
  if (report.problems.length > 0) {
    throw new CliError(
      `Recovery finished with ${formatCount(report.problems.length, 'problem')}.`,
      'Run the command again to retry the remaining files.',
      exitCodes.integrityFailure,
    );
  }
}
