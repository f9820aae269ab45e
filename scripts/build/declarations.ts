import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempDisposableSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { DIST, listFilesRecursively, type Output, ROOT } from './dist.ts';

const TSC: string = join(ROOT, 'node_modules/typescript/bin/tsc');
const PROJECT: string = join(ROOT, 'scripts/build/tsconfig.declarations.json');

export async function buildDeclarations(): Promise<Output[]> {
  using outputDirectory = mkdtempDisposableSync(join(tmpdir(), 'tollgate-types-'));
  const tsc = spawn(process.execPath, [TSC, '--project', PROJECT, '--outDir', outputDirectory.path], {
    stdio: 'inherit',
  });
  const [exitCode] = await once(tsc, 'exit');
  if (exitCode !== 0) throw new Error(`tsc exited with ${exitCode}.`);
  return listFilesRecursively(outputDirectory.path).map((temporaryPath) => ({
    path: join(DIST, 'types', relative(outputDirectory.path, temporaryPath)),
    text: readFileSync(temporaryPath, 'utf8'),
  }));
}
