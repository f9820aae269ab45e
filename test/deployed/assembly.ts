import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Aws, Duration } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Code, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { build } from 'esbuild';
import { addStacks } from '../../infra/stacks.ts';
import { EMULATOR_REGION } from '../../scripts/deploy/offline.ts';
import suiteSettings from '../e2e/settings.json' with { type: 'json' };

export const MOTO_ACCOUNT = '123456789012';
export const TEMPLATE_FILE = 'Tollgate.template.json';

/** Synthesizes the app of cdk.json with the built bundles, a token in its settings and a worker. Returns the assembly. */
export async function synthesizeAssembly(directory: string): Promise<string> {
  const [settingsFile, workerDirectory, outdir] = ['settings.json', 'worker', 'cdk.out'].map((name) =>
    join(directory, name),
  );
  const settings = {
    ...suiteSettings,
    kinds: { ...suiteSettings.kinds, text: { price: 1, pricePerUnit: 1, unit: 'word', inspect: true } },
    corsOrigins: [`https://${Aws.ACCOUNT_ID}.example.com`],
    allowLoopbackWebhooks: true,
  };
  writeFileSync(settingsFile, JSON.stringify(settings));
  await build({
    entryPoints: [join(import.meta.dirname, '../../examples/cdk-app/worker.ts')],
    outfile: join(workerDirectory, 'index.mjs'),
    bundle: true,
    format: 'esm',
    platform: 'node',
  });

  const { context } = JSON.parse(readFileSync('cdk.json', 'utf8'));
  const app = new App({ outdir, context: { ...context, settings: settingsFile } });
  const stack = addStacks(app, { account: MOTO_ACCOUNT, region: EMULATOR_REGION });
  const worker = new LambdaFunction(stack, 'Worker', {
    runtime: Runtime.NODEJS_26_X,
    handler: 'index.handler',
    code: Code.fromAsset(workerDirectory),
    timeout: Duration.minutes(15),
    memorySize: 512,
    // moto knows AWS's managed policies, which the default role has, only after a slow load.
    role: new Role(stack, 'WorkerRole', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') }),
  });
  stack.node.findChild('Uploads').addWorker(worker);
  return app.synth().directory;
}
