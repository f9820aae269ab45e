import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generateId } from '../ids.ts';
import type { ResumeStore } from '../submission/resume.ts';

/** Keeps one small file for each name. Several processes may share the directory. */
export function folderStore(directory: string): ResumeStore {
  return {
    get(name) {
      try {
        return readFileSync(join(directory, name), 'utf8');
      } catch (error) {
        if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
        throw error;
      }
    },
    set(name, value) {
      mkdirSync(directory, { recursive: true, mode: 0o700 });
      // The rename is atomic, so neither a crash nor a concurrent reader sees a partial value.
      const temporaryPath = join(directory, `${generateId()}.tmp`);
      writeFileSync(temporaryPath, value, { flush: true });
      renameSync(temporaryPath, join(directory, name));
    },
    delete: (name) => rmSync(join(directory, name), { force: true }),
  };
}
