import { statSync } from 'node:fs';
import type { LimitFunction } from 'p-limit';
import { findFileMismatch, selectAlgorithm } from '../../../../client/node/download/checksums.ts';
import { type DownloadJob, fetchFile } from '../../../../client/node/download/fetch-file.ts';
import { OutputDirectory, type OutputPath } from '../../../../client/node/download/output-directory.ts';
import { getOrderPrefix, type Manifest, type ManifestFile } from '../../../../contract/object-keys.ts';
import type { FileSet } from '../../../../contract/types/orders.ts';
import { toCliError } from '../../../errors.ts';
import { hashUrl } from '../hash-url.ts';
import type { ReplicaReader } from './replica.ts';

export interface FileOutcome extends Pick<Manifest, 'orderId' | 'accountId'> {
  set: FileSet;
  fileId: string;
  name: string;
  path?: string;
  /** `path` already had the expected content. */
  wasPresent?: boolean;
  /** Neither the manifest nor the replica has a checksum, so only the size was checked. */
  unverified?: boolean;
  /** The order no longer lists this file, as after a table restore, but its object still exists. */
  superseded?: boolean;
  problem?: string;
}

export interface RecoveryContext {
  replica: ReplicaReader;
  directory: string;
  limitFiles: LimitFunction;
  limitConnections: LimitFunction;
  signal: AbortSignal;
  onBytes(bytes: number): void;
  onFile(outcome: FileOutcome): void;
}

/** Older manifests omit `crc64nvme`, which the replica may still hold as the object's metadata. */
async function addStoredChecksum(replica: ReplicaReader, entry: ManifestFile): Promise<ManifestFile> {
  return selectAlgorithm(entry) ? entry : { ...entry, ...(await replica.readChecksums(entry.key)) };
}

async function hasSameContent(
  { replica, signal }: RecoveryContext,
  entry: ManifestFile,
  path: string,
): Promise<boolean> {
  if (statSync(path).size !== entry.size) return false;
  // Without a stored checksum, the replica's object must be hashed to compare it with the local file.
  const entryWithChecksum = await addStoredChecksum(replica, entry);
  const expected = selectAlgorithm(entryWithChecksum)
    ? entryWithChecksum
    : await hashUrl(() => replica.presignUrl(entry.key));
  return !(await findFileMismatch(path, expected, signal));
}

async function fetchEntry(
  context: RecoveryContext,
  manifest: Manifest,
  entry: ManifestFile,
  path: string,
): Promise<void> {
  const { replica, limitConnections, signal, onBytes } = context;
  const signUrl: DownloadJob['signUrl'] = async () => ({ url: await replica.presignUrl(entry.key), source: 'replica' });
  const file = { ...entry, set: manifest.set };
  await fetchFile({ file, signUrl, limitConnections, signal, onBytes, onRetry: () => undefined }, path);
}

async function listObjectSizes(replica: ReplicaReader, orderId: string): Promise<Map<string, number>> {
  const sizes = new Map<string, number>();
  for await (const page of replica.listObjects(getOrderPrefix(orderId)))
    for (const { key, size } of page) sizes.set(key, size);
  return sizes;
}

/** Saves a manifest's files under `ORDER/inputs` or `ORDER/results`. Each file fails independently. */
export async function saveFiles(context: RecoveryContext, manifest: Manifest): Promise<void> {
  const { orderId, accountId, set } = manifest;
  const sizes = await listObjectSizes(context.replica, orderId);
  const outputDirectory = new OutputDirectory(context.directory);

  async function saveFile(entry: ManifestFile, outputPath: OutputPath): Promise<Partial<FileOutcome>> {
    const size = sizes.get(entry.key);
    if (outputPath.exists) return { path: outputPath.path, wasPresent: true };
    if (size === undefined) return { problem: `Object ${entry.key} is missing from the replica` };
    if (size !== entry.size) return { problem: `Object ${entry.key} is ${size} bytes; expected ${entry.size}` };
    context.signal.throwIfAborted();
    const expected = await addStoredChecksum(context.replica, entry);
    const path = await outputDirectory.writeFile(outputPath, (temporaryPath) =>
      fetchEntry(context, manifest, expected, temporaryPath),
    );
    return { path, unverified: selectAlgorithm(expected) ? undefined : true };
  }

  const savePromises: Promise<void>[] = [];
  for (const entry of manifest.files) {
    if (context.signal.aborted) break;
    const reservation = outputDirectory.reservePath(`${orderId}/${set}/${entry.name}`, (path) =>
      hasSameContent(context, entry, path),
    );
    const savePromise = reservation
      .then((outputPath) => context.limitFiles(saveFile, entry, outputPath))
      .catch((error: unknown) => ({ problem: toCliError(error).message }));
    const fileFields = { orderId, accountId, set, fileId: entry.id, name: entry.name, superseded: entry.superseded };
    savePromises.push(savePromise.then((outcome) => context.onFile({ ...fileFields, ...outcome })));
    // Paths are reserved sequentially, so that every run assigns the same names.
    await Promise.allSettled([reservation]);
  }
  await Promise.all(savePromises);
}
