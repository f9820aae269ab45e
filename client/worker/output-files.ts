import type { BigIntStats } from 'node:fs';
import { lstat, opendir } from 'node:fs/promises';
import { join } from 'node:path';
import { limits } from '../../contract/limits.ts';
import type { DiskFile } from '../node/disk-file.ts';
import { OutputError } from './errors.ts';

interface Entry {
  path: string;
  name: string;
  stats: BigIntStats;
}

/** Yields every entry that is not a directory, and follows no symbolic link. */
async function* walkDirectory(directory: string, prefix = ''): AsyncGenerator<Entry> {
  for await (const { name: entryName } of await opendir(directory)) {
    const [path, name] = [join(directory, entryName), prefix + entryName];
    const stats = await lstat(path, { bigint: true }).catch((error: NodeJS.ErrnoException) => {
      const isUndecodable = error.code === 'ENOENT' && entryName.includes('\ufffd');
      throw isUndecodable ? new OutputError(`The name of the result ${JSON.stringify(name)} is not UTF-8.`) : error;
    });
    if (stats.isDirectory()) yield* walkDirectory(path, `${name}/`);
    else yield { path, name, stats };
  }
}

const getInodeKey = ({ dev, ino }: BigIntStats): string => `${dev}:${ino}`;

async function countLinksByInode(directory: string): Promise<Map<string, bigint>> {
  const linkCounts = new Map<string, bigint>();
  for await (const { stats } of walkDirectory(directory)) {
    if (stats.nlink > 1) linkCounts.set(getInodeKey(stats), (linkCounts.get(getInodeKey(stats)) ?? 0n) + 1n);
  }
  return linkCounts;
}

/**
 * Lists the regular files under `outputDirectory`, sorted by name. A hard link counts only if all of its file's links
 * are under `jobDirectory`: extracting a customer's archive can create a link to any file of the host.
 */
export async function listOutputFiles(
  outputDirectory: string,
  jobDirectory: string,
  onSkipped: (name: string) => void,
): Promise<DiskFile[]> {
  if (!(await lstat(outputDirectory).catch(() => undefined))?.isDirectory()) {
    throw new OutputError('The output directory was removed, or replaced with a link or a file.');
  }
  let linkCounts: Map<string, bigint> | undefined;
  async function isOwnFile(stats: BigIntStats): Promise<boolean> {
    if (!stats.isFile()) return false;
    if (stats.nlink <= 1) return true;
    linkCounts ??= await countLinksByInode(jobDirectory);
    return linkCounts.get(getInodeKey(stats)) === stats.nlink;
  }
  const files = [];
  for await (const { path, name, stats } of walkDirectory(outputDirectory)) {
    if (await isOwnFile(stats)) files.push({ path, name });
    else onSkipped(name);
    if (files.length > limits.resultsPerOrder) {
      throw new OutputError(`The output directory has more than ${limits.resultsPerOrder} files, the maximum.`);
    }
  }
  return files.sort((left, right) => (left.name < right.name ? -1 : 1));
}
