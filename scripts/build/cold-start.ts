import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import type { BuildOptions, Plugin } from 'esbuild';
import { ROOT } from './dist.ts';

const NO_AWS_PROFILE = join(ROOT, 'scripts/build/no-aws-profile.ts');

/**
 * Importing a built-in module evaluates all its lazy exports, which for `node:http` loads the fetch implementation.
 * `require` does not.
 */
const requireBuiltins: Plugin = {
  name: 'require-builtins',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[\w:/]+$/ }, ({ path, kind }) =>
      isBuiltin(path) && kind !== 'require-call' ? { path, namespace: 'builtin', sideEffects: false } : undefined,
    );
    onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({ contents: `module.exports = require('${path}');` }));
  },
};

/** If the SDK moves this loader, profile files are read again, which only costs a few milliseconds. */
const skipProfileFiles: Plugin = {
  name: 'skip-profile-files',
  setup({ onResolve }) {
    onResolve({ filter: /^node:fs\/promises$/ }, ({ importer }) =>
      importer.includes('shared-ini-file-loader') ? { path: NO_AWS_PROFILE } : undefined,
    );
  },
};

/** Removes code that a Lambda bundle would load on every cold start and never use. */
export const coldStartOptions: BuildOptions = {
  alias: { '@aws-sdk/credential-provider-node': NO_AWS_PROFILE },
  plugins: [skipProfileFiles, requireBuiltins],
  minify: true,
};
