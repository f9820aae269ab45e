import { createRequire } from 'node:module';
import { dirname } from 'node:path';

/** Uses package self-referencing, which resolves from source and from the built entry point. */
export const getPackageRoot = (): string =>
  dirname(createRequire(import.meta.url).resolve('tollgate-uploads/package.json'));
