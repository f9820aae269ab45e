import { normalizeFileName } from '../../contract/file-names.ts';
import type { OrderFile } from '../../contract/types/orders.ts';
import { TollgateError } from '../errors.ts';
import type { LocalFile, UploadContext } from './context.ts';
import { getFileCrc32 } from './declare.ts';

export interface FileMatch {
  local: LocalFile;
  remote: OrderFile;
}

const getMatchKey = ({ name, size }: { name: string; size: number }): string =>
  `${size} ${normalizeFileName(name).normalize()}`;

export const hasChecksum = ({ crc32, sha256 }: OrderFile): boolean => Boolean(crc32 || sha256);

async function computeSha256(context: UploadContext, file: LocalFile): Promise<string> {
  file.sha256 ??= await context.runStep((signal) => file.source.computeSha256(signal));
  return file.sha256;
}

async function findMatch(
  context: UploadContext,
  local: LocalFile,
  candidates: OrderFile[],
): Promise<OrderFile | undefined> {
  for (const file of candidates.filter(hasChecksum)) {
    const actual = await (file.sha256 ? computeSha256(context, local) : getFileCrc32(context, local));
    if (actual === (file.sha256 ?? file.crc32)) return file;
  }
  return candidates.find((file) => !hasChecksum(file));
}

/**
 * Returns, for each local file, the order's file with the same name, size and declared checksum.
 * A local file with no slot matches a file in any slot, unless `exactSlot` is set.
 */
export async function matchFiles(
  context: UploadContext,
  remoteFiles: OrderFile[],
  { exactSlot = false } = {},
): Promise<(OrderFile | undefined)[]> {
  const unmatched = Map.groupBy(remoteFiles, getMatchKey);
  const matches = [];
  for (const local of context.files) {
    const { slot } = local.source;
    const sameNameAndSize = unmatched.get(getMatchKey(local.source)) ?? [];
    const candidates = sameNameAndSize.filter((file) => file.slot === slot || !(slot || exactSlot));
    const match = await findMatch(context, local, candidates);
    if (match) sameNameAndSize.splice(sameNameAndSize.indexOf(match), 1);
    matches.push(match);
  }
  return matches;
}

/** Like `requireMatches`, but a PENDING file with a different SHA-256 fails with `checksum_mismatch`, as its PUT would. */
export async function matchDeclaredFiles(context: UploadContext, remoteFiles: OrderFile[]): Promise<FileMatch[]> {
  const matches = await matchFiles(context, remoteFiles);
  const index = matches.indexOf(undefined);
  const local = context.files[index];
  const isExpected = (file: OrderFile): boolean =>
    !!local && file.status === 'PENDING' && !matches.includes(file) && getMatchKey(file) === getMatchKey(local.source);
  const expected = local?.sha256 && remoteFiles.find(isExpected)?.sha256;
  if (!expected) return requireMatches(context, matches);
  const message = `SHA-256 mismatch for ${local.source.name}: expected ${expected}, got ${local.sha256}`;
  throw new TollgateError('checksum_mismatch', message, { field: `files[${index}]` });
}

export function requireMatches(context: UploadContext, remoteFiles: (OrderFile | undefined)[]): FileMatch[] {
  return context.files.map((local, index) => {
    const remote = remoteFiles[index];
    if (remote) return { local, remote };
    const message = `${local.source.name} differs from the order's files in name, size or content`;
    throw new TollgateError('file_mismatch', message, { field: `files[${index}]` });
  });
}
