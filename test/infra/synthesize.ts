import { mkdirSync, mkdtempDisposableSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { afterAll, vi } from 'vitest';
import { functions } from '../../contract/topology.ts';
import { Tollgate, type TollgateProps } from '../../infra/index.ts';

export * from './template.ts';

const { path, remove } = mkdtempDisposableSync(join(tmpdir(), 'tollgate-infra-'));
afterAll(remove);
export const tempDirectory = path;

// One-line bundles keep these tests quick. `npm run synth` stages the real ones.
vi.mock('../../infra/package-root.ts', () => ({ getPackageRoot: () => tempDirectory }));
for (const name of Object.keys(functions)) {
  mkdirSync(join(tempDirectory, 'dist/lambda', name), { recursive: true });
  const source = `export const handler = async () => '${name}';`;
  // As a build under `umask 077` leaves it.
  writeFileSync(join(tempDirectory, 'dist/lambda', name, 'index.mjs'), source, { mode: 0o600 });
}

export const env = { account: '111111111111', region: 'eu-west-1' };

export const createApp = (context = {}) => new App({ outdir: mkdtempSync(join(tempDirectory, 'out-')), context });

export function synthesize(buildProps: (stack: Stack, app: App) => TollgateProps = () => ({})) {
  const app = createApp();
  const stack = new Stack(app, 'Product', { env });
  const tollgate = new Tollgate(stack, 'Uploads', buildProps(stack, app));
  return { app, stack, tollgate, template: Template.fromStack(stack) };
}
