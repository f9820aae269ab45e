import { join } from 'node:path';
import { compileFunction } from 'node:vm';
import * as uppyCore from '@uppy/core';
import { build } from 'esbuild';
import * as hashWasm from 'hash-wasm';
import { createEditPlugin, type SourceEdit } from '../../engine/bundle.ts';

const ROOT_DIRECTORY = join(import.meta.dirname, '../../../..');
const ENTRY = "export * from './client/index.ts'; export { TollgateUploader } from './client/uppy.ts';";
const EXTERNALS = { '@uppy/core': uppyCore, 'hash-wasm': hashWasm };

/**
 * Bundles the browser SDK and the Uppy plugin. The returned function evaluates the bundle with `globals` in scope, so
 * each tab has its own module state, and no dynamic import does I/O outside the scheduler.
 */
export async function bundleClient(edits: SourceEdit[]) {
  const { outputFiles } = await build({
    stdin: { contents: ENTRY, resolveDir: ROOT_DIRECTORY },
    bundle: true,
    write: false,
    format: 'cjs',
    external: Object.keys(EXTERNALS),
    plugins: [await createEditPlugin(edits)],
  });
  return (globals: object) => {
    const module = { exports: {} };
    const scope = { ...globals, globalThis: globals, module, require: (name: string) => EXTERNALS[name] };
    compileFunction(outputFiles[0].text, Object.keys(scope), { filename: 'client.js' })(...Object.values(scope));
    return module.exports;
  };
}
