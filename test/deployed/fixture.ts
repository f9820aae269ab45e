import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll } from 'vitest';
import { synthesizeAssembly } from './assembly.ts';

export const DEPLOY_TIMEOUT_MS = 300_000;

/** Synthesizes once for the enclosing suite. */
export function useAssembly() {
  const assembly = { path: '' };
  beforeAll(async () => {
    const directory = await mkdtempDisposable(join(tmpdir(), 'tollgate-deployed-'));
    assembly.path = await synthesizeAssembly(directory.path);
    return directory.remove;
  }, DEPLOY_TIMEOUT_MS);
  return assembly;
}
