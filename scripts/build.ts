import { buildCdk, buildCli, buildClient, buildLambdas, buildTesting } from './build/bundles.ts';
import { buildConsole } from './build/console.ts';
import { buildDeclarations } from './build/declarations.ts';
import { type Output, pruneStaleOutputs, writeOutputs } from './build/dist.ts';
import { buildOpenApi } from './build/openapi.ts';

const targets: Record<string, () => Promise<Output[]>> = {
  lambda: buildLambdas,
  openapi: buildOpenApi,
  console: buildConsole,
  cli: buildCli,
  client: buildClient,
  cdk: buildCdk,
  testing: buildTesting,
  types: buildDeclarations,
};

/** A running stack may still import a chunk of the build that it started from. */
const STALE_RETENTION_MS = 60 * 60_000;

async function buildTarget(name: string): Promise<Output[]> {
  try {
    const build = targets[name];
    if (!build) throw new Error(`The target must be one of ${Object.keys(targets).join(', ')}.`);
    return writeOutputs(await build());
  } catch (error) {
    console.error(`Could not build ${name}. ${(error as Error).message}`);
    process.exitCode = 1;
    return [];
  }
}

const selectedTargets = process.argv.slice(2);
const outputs = await Promise.all(
  (selectedTargets.length > 0 ? selectedTargets : Object.keys(targets)).map(buildTarget),
);
const isPacking = ['pack', 'publish'].includes(process.env.npm_command ?? '');
if (selectedTargets.length === 0 && !process.exitCode)
  pruneStaleOutputs(outputs.flat(), isPacking ? -Infinity : STALE_RETENTION_MS);
