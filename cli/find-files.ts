import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { createUnreadableError, type DiskFile } from '../client/node/disk-file.ts';
import { isIgnoredFile } from '../contract/file-names.ts';
import { limits } from '../contract/limits.ts';
import { CliError, exitCodes } from './errors.ts';

function withReadError<Result>(path: string, read: (path: string) => Result): Result {
  try {
    return read(path);
  } catch (error) {
    throw createUnreadableError(path, error);
  }
}

const isDirectory = (path: string): boolean => withReadError(path, (entry) => statSync(entry).isDirectory());

/** Follows symbolic links, except those that point to a directory in `ancestors`. */
function* walkPath(path: string, name: string, ancestors: string[]): Generator<DiskFile> {
  // A file passed as an argument is uploaded even if its name is on the ignore list.
  if (isIgnoredFile(basename(path)) && (ancestors.length > 0 || isDirectory(path))) return;
  if (!isDirectory(path)) return yield { path, name };
  const directory = realpathSync(path);
  if (ancestors.includes(directory)) return;
  for (const entry of withReadError(path, (entry) => readdirSync(entry)).sort()) {
    yield* walkPath(join(path, entry), name ? `${name}/${entry}` : entry, [...ancestors, directory]);
  }
}

/** Parses `slot=path`. An argument that is an existing path is not split, even if it contains "=". */
function parseArgument(argument: string): { slot?: string; path: string } {
  const [, slot, path] = /^([\w.-]+)=(.+)$/s.exec(argument) ?? [];
  return path && !existsSync(argument) ? { slot, path } : { path: argument };
}

/** A file inside a directory argument is named relative to that directory's parent, as in `photos/a.jpg`. */
export function findFiles(args: string[]): DiskFile[] {
  const filesByKey = new Map<string, DiskFile>();
  for (const { slot, path } of args.map(parseArgument)) {
    for (const file of walkPath(path, basename(path).replace(/^\.\.?$/, ''), [])) {
      filesByKey.set(`${slot}=${resolve(file.path)}`, { ...file, slot });
      if (filesByKey.size > limits.filesPerOrder) {
        const advice = 'Upload them as several orders, or as one archive.';
        throw new CliError(`An order holds at most ${limits.filesPerOrder} files.`, advice, exitCodes.usage);
      }
    }
  }
  if (filesByKey.size === 0)
    throw new CliError('The paths contain no files to upload.', 'Check the paths.', exitCodes.usage);
  return [...filesByKey.values()];
}
