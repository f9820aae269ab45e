import { symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { bundle, lambdaOptions } from '../../scripts/build/bundles.ts';
import { ROOT } from '../../scripts/build/dist.ts';
import type { BenchmarkContext } from '../lib/context.ts';
import { runInterleaved, type Trial } from '../lib/rounds.ts';
import type { Candidate, Row, TimedRow } from '../lib/rows.ts';
import { formatMeasurement } from '../lib/tables.ts';
import { getBundlePath, invokeInNewProcess } from './fresh-process.ts';
import { declareFiles, startRealTimeHarness, upload } from './harness.ts';

const NAMES = ['confirm', 'api'] as const;
type Name = (typeof NAMES)[number];

const NOTES =
  'Each measurement runs from starting a process to its first response, less the median for a handler that does nothing. ' +
  '`confirm` charges an order and `api` creates one, each reading its key first, against the emulators over HTTP. ' +
  "The peers are the same source through esbuild, unminified CommonJS as CDK's `NodejsFunction` makes it, so they " +
  'too load S3 and SQS only on first use. Lambda adds its own start-up and TLS, and has not been measured. ' +
  'Parsing the bundle is about a fifth of the time, and the rest is spread thinly over the first run of the SDK.';

async function buildPeer({ directory }: BenchmarkContext, name: Name, external: string[]): Promise<string> {
  const outfile = join(directory, `${name}-${external.length > 0 ? 'external' : 'bundled'}.cjs`);
  await build({
    entryPoints: [join(ROOT, `lambda/handlers/${name}.ts`)],
    define: { 'import.meta.url': JSON.stringify(pathToFileURL(outfile).href) },
    ...{ outfile, external, bundle: true, platform: 'node', target: 'node26' },
  });
  return outfile;
}

async function buildOneCall({ directory: outdir }: BenchmarkContext): Promise<string> {
  const outputs = await bundle('', { ...lambdaOptions, outdir, entryPoints: ['bench/server/one-call.ts'] });
  for (const { path, text } of outputs) await writeFile(path, text);
  return join(outdir, 'one-call.mjs');
}

async function prepareEvents(
  context: BenchmarkContext,
): Promise<{ env: NodeJS.ProcessEnv } & Record<Name, () => Promise<object>>> {
  const harness = await startRealTimeHarness(context);
  const customer = await harness.createCustomer({ credits: 10_000 });
  const headers = { authorization: `Bearer ${customer.key}` };
  const post = (path: string, body?: string): object => ({
    httpMethod: 'POST',
    path,
    headers,
    body,
    requestContext: { path },
  });
  return {
    env: harness.env,
    api: async () => post('/v1/orders', JSON.stringify({ files: declareFiles(2, 'solid') })),
    async confirm() {
      const { id } = await upload(harness, customer, 2);
      await harness.ingest();
      return post(`/v1/orders/${id}/confirm`);
    },
  };
}

function subtractBaseline(empty: Candidate, { name, median, min, max }: Candidate): Candidate {
  return { name, median: median - empty.median, min: min - empty.median, max: max - empty.median };
}

function formatLowerBound(oneCall: Candidate): string {
  const limit = `A handler that only makes one DynamoDB call, bundled as Tollgate's are, takes ${formatMeasurement(oneCall.median, 'ms')}.`;
  return process.features.cached_builtins
    ? limit
    : `${limit} Unlike Node's releases, this build compiles its own modules on every start.`;
}

export async function measureColdStart(context: BenchmarkContext, rounds: number): Promise<Row[]> {
  await symlink(join(ROOT, 'node_modules'), join(context.directory, 'node_modules'));
  const calls = await prepareEvents(context);
  const [emptyFile, oneCallFile] = [join(context.directory, 'empty.mjs'), await buildOneCall(context)];
  await writeFile(emptyFile, 'export const handler = () => ({ statusCode: 200 });');

  async function measureFunction(name: Name): Promise<TimedRow> {
    const trial =
      (file: string, makeEvent = calls[name]): Trial =>
      async () => {
        const { response, ms } = await invokeInNewProcess<{ statusCode: number }>(calls.env, file, await makeEvent());
        if (response.statusCode >= 300) throw new Error(`${file} returned ${JSON.stringify(response)}`);
        return ms;
      };
    const trials = {
      empty: trial(emptyFile, async () => ({})),
      oneCall: trial(oneCallFile, async () => ({})),
      Tollgate: trial(getBundlePath(name)),
      'SDK external': trial(await buildPeer(context, name, ['@aws-sdk/*', '@smithy/*'])),
      'all bundled': trial(await buildPeer(context, name, [])),
    };
    const { empty, oneCall, ...times } = await runInterleaved(trials, rounds);
    return {
      workload: `Cold start of \`${name}\``,
      unit: 'ms',
      tollgate: subtractBaseline(empty, times.Tollgate),
      peers: [
        { ...subtractBaseline(empty, times['SDK external']), target: 2 },
        subtractBaseline(empty, times['all bundled']),
      ],
      notes: name === 'confirm' ? NOTES : formatLowerBound(subtractBaseline(empty, oneCall)),
    };
  }

  const rows: Row[] = [];
  for (const name of NAMES) rows.push(await measureFunction(name));
  return rows;
}
