import { join } from 'node:path';
import { type BuildOptions, build } from 'esbuild';
import { functions } from '../../contract/topology.ts';
import { coldStartOptions } from './cold-start.ts';
import { CHUNK_PREFIX, DIST, type Output, ROOT } from './dist.ts';

const nodeOptions: BuildOptions = {
  platform: 'node',
  target: 'node26',
  // The SDK's ES modules can be tree-shaken; its CommonJS cannot.
  mainFields: ['module', 'main'],
  banner: {
    js: "import{createRequire as __requireFrom}from'node:module';const require=__requireFrom(import.meta.url);",
  },
};

/** Targets Node 24, because LocalStack rejects the `nodejs26.x` runtime. */
export const lambdaOptions: BuildOptions = { ...nodeOptions, ...coldStartOptions, target: 'node24' };

/** Bundles into `directory` under dist/. Dynamically imported code goes into separate chunks. */
export async function bundle(directory: string, options: BuildOptions): Promise<Output[]> {
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    outdir: join(DIST, directory),
    outExtension: { '.js': '.mjs' },
    chunkNames: `${CHUNK_PREFIX}[hash]`,
    format: 'esm',
    bundle: true,
    splitting: true,
    logLevel: 'silent',
    ...options,
    write: false,
  });
  return outputFiles.map(({ path, text }) => ({ path, text }));
}

const mergeOutputs = async (builds: Promise<Output[]>[]): Promise<Output[]> => (await Promise.all(builds)).flat();

export function buildLambdas(): Promise<Output[]> {
  return mergeOutputs(
    Object.keys(functions).map((name) =>
      bundle(`lambda/${name}`, {
        ...lambdaOptions,
        entryPoints: { index: `lambda/handlers/${name}.ts` },
      }),
    ),
  );
}

export function buildCli(): Promise<Output[]> {
  return bundle('cli', {
    ...nodeOptions,
    entryPoints: { tollgate: 'cli/main.ts', 'function-thread': 'localstack/embedded/runner/function-thread.ts' },
    external: ['dynalite', 'classic-level'],
    minifyWhitespace: true,
  });
}

export function buildClient(): Promise<Output[]> {
  return mergeOutputs([
    bundle('client/browser', {
      platform: 'browser',
      target: 'es2022',
      entryPoints: { index: 'client/index.ts', uppy: 'client/uppy.ts' },
      external: ['@uppy/core'],
    }),
    // One build, so that both entry points share their error classes.
    bundle('client/node', {
      ...nodeOptions,
      // `import.meta.url` would break a user's CommonJS bundle, which is the CDK's default for a Lambda.
      banner: {},
      entryPoints: { index: 'client/node/index.ts', lambda: 'client/worker/lambda.ts' },
    }),
  ]);
}

export function buildCdk(): Promise<Output[]> {
  return bundle('cdk', {
    ...nodeOptions,
    entryPoints: { index: 'infra/index.ts' },
    external: ['aws-cdk-lib', 'constructs'],
  });
}

export function buildTesting(): Promise<Output[]> {
  return bundle('testing', { ...nodeOptions, entryPoints: { index: 'localstack/embedded/testing.ts' } });
}
