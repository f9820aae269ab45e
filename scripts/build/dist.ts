import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT: string = fileURLToPath(new URL('../..', import.meta.url));
export const DIST: string = join(ROOT, 'dist');
/** The `api` function serves every file in this directory. */
export const PUBLIC_DIR: string = join(DIST, 'lambda/api/public');
export const CHUNK_PREFIX = 'chunk-';

export interface Output {
  /** Absolute. */
  path: string;
  text: string;
}

const isChunk = ({ path }: Output): boolean => basename(path).startsWith(CHUNK_PREFIX);

/** Replaces each file atomically, chunks before their importers, so dist/ stays runnable during a build. */
export function writeOutputs(outputs: Output[]): Output[] {
  const temporaryPath = join(DIST, `.tmp-${process.pid}`);
  for (const { path, text } of outputs.toSorted((a, b) => Number(isChunk(b)) - Number(isChunk(a)))) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(temporaryPath, text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
    renameSync(temporaryPath, path);
  }
  return outputs;
}

export function listFilesRecursively(directory: string): string[] {
  return readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
}

export function pruneStaleOutputs(current: Output[], olderThanMs: number): void {
  const kept = new Set(current.map(({ path }) => path));
  for (const path of listFilesRecursively(DIST).filter((file) => !kept.has(file))) {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats && Date.now() - stats.mtimeMs > olderThanMs) rmSync(path, { force: true });
  }
}
