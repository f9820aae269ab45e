import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ZipBuffer } from 'node:zlib';
import type { ResourceScope } from '../../localstack/embedded/runner/resource-scope.ts';
import { findFunctionName } from '../infra/template.ts';
import { ASSETS_BUCKET, type Moto } from './moto.ts';

interface FunctionHost {
  moto: Moto;
  directory: string;
  logFile: string;
  scope: ResourceScope;
  /** Maps a deployed URL to the local one that serves it. */
  urls: Record<string, string>;
}

/** From a logical id, a deployed name, an ARN or a part of the template that contains one. */
export const getFunctionName = (reference: unknown) => findFunctionName(reference) ?? 'worker';

async function extractCode(moto: Moto, functionName: string, directory: string) {
  const { Code } = await moto.getLambdaJson(`functions/${functionName}`);
  const { Body } = await moto.s3.getObject({ Bucket: ASSETS_BUCKET, Key: Code.Location.split('/').at(-1) });
  for (const [path, entry] of new ZipBuffer(await Body.transformToByteArray())) {
    await mkdir(dirname(join(directory, path)), { recursive: true });
    await writeFile(join(directory, path), await entry.content());
  }
}

/** Returns the runner's options for a function's deployed zip, handler, limits and environment. */
async function prepareFunction(host: FunctionHost, { FunctionName, Handler, Timeout, MemorySize, Environment }) {
  const { moto, urls } = host;
  const { s3, sqs, dynamodb, region, credentials } = moto.servers;
  const name = getFunctionName(FunctionName);
  const directory = join(host.directory, name);
  await extractCode(moto, FunctionName, directory);
  // The runner calls the export `handler`.
  const [moduleName, exportName] = Handler.split('.');
  const bundleFile = join(directory, 'entry-point.mjs');
  await writeFile(bundleFile, `export { ${exportName} as handler } from './${moduleName}.mjs';`);
  const environment = {
    ...Environment.Variables,
    ...('TOLLGATE_URL' in Environment.Variables && { TOLLGATE_URL: urls[Environment.Variables.TOLLGATE_URL] ?? '' }),
    AWS_REGION: region,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ENDPOINT_URL: sqs,
    AWS_ENDPOINT_URL_S3: s3,
    AWS_ENDPOINT_URL_DYNAMODB: dynamodb,
  };
  return { name, bundleFile, timeoutSeconds: Timeout, memoryMb: MemorySize, environment };
}

/** Runs every deployed function, under the Node that TOLLGATE_TEST_NODE names. */
export async function startFunctions(host: FunctionHost) {
  const { Functions } = await host.moto.getLambdaJson('functions');
  const options = await Promise.all(Functions.map((configuration) => prepareFunction(host, configuration)));
  const child = fork(join(import.meta.dirname, 'function-host.ts'), [host.logFile, JSON.stringify(options)], {
    execPath: process.env.TOLLGATE_TEST_NODE,
    execArgv: [],
    serialization: 'advanced',
  });
  child.setMaxListeners(0);
  const exited = once(child, 'exit');
  host.scope.adopt({ close: () => child.kill() && exited });
  child.on('message', (outcome) => child.emit(outcome.id, outcome));

  async function invoke(name: string, event: object) {
    const id = randomUUID();
    child.send({ id, name, event });
    const [{ result, error }] = await once(child, id, { signal: host.scope.signal });
    if (error) throw error;
    return result;
  }
  return Object.fromEntries(
    options.map(({ name, environment }) => [name, { environment, invoke: (event) => invoke(name, event) }]),
  );
}
