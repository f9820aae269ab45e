import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const manifest = createRequire(import.meta.url).resolve('tollgate-uploads/package.json');

/** Resolves `path` against the package root, from source, a bundle or an installed copy. */
export const resolvePackagePath = (path: string): string => join(dirname(manifest), path);

export const CLI_FILE: string = resolvePackagePath('dist/cli/tollgate.mjs');
