import { mkdtempDisposable, readFile, symlink } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';

const ROOT_DIRECTORY = join(import.meta.dirname, '../../..');

/** Replaces `find`, which must occur exactly once in `file`. `file` is relative to the repository root. */
export interface SourceEdit {
  file: string;
  find: string;
  replace: string;
}

/** Returns the edited sources by absolute path. */
export async function applyEdits(edits: SourceEdit[]) {
  const sources = new Map<string, string>();
  for (const { file, find, replace } of edits) {
    const path = join(ROOT_DIRECTORY, file);
    const fragments = (sources.get(path) ?? (await readFile(path, 'utf8'))).split(find);
    if (fragments.length !== 2)
      throw new Error(`Expected 1 occurrence of "${find}" in ${file}, found ${fragments.length - 1}.`);
    sources.set(path, fragments.join(replace));
  }
  return sources;
}

/** An esbuild plugin that applies `edits` as it loads the files. */
export async function createEditPlugin(edits: SourceEdit[]) {
  const sources = await applyEdits(edits);
  const loadSource = ({ path }) => (sources.has(path) ? { contents: sources.get(path), loader: 'ts' } : undefined);
  return { name: 'edit', setup: ({ onLoad }) => onLoad({ filter: /\.ts$/ }, loadSource) };
}

/**
 * Bundles the handlers with `edits` applied, as a `product` for `createSimulation`. Bundling inlines their dynamic
 * imports, whose file I/O would otherwise resume an invocation during another invocation's step.
 */
export async function bundleHandlers(edits: SourceEdit[]) {
  await using directory = await mkdtempDisposable(join(tmpdir(), 'tollgate-bundle-'));
  await symlink(join(ROOT_DIRECTORY, 'node_modules'), join(directory.path, 'node_modules'), 'junction');
  const outfile = join(directory.path, 'product.mjs');
  await build({
    entryPoints: [join(import.meta.dirname, '../aws/product.ts')],
    bundle: true,
    outfile,
    platform: 'node',
    format: 'esm',
    packages: 'external',
    plugins: [await createEditPlugin(edits)],
  });
  // `require` bypasses the test runner's transform.
  return createRequire(import.meta.url)(outfile);
}
