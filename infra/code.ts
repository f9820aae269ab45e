import { chmodSync, cpSync, existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Stage } from 'aws-cdk-lib';
import { Code } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import type { SettingsFile } from '../contract/deferred-settings.ts';
import type { FunctionName } from '../contract/topology.ts';
import { getPackageRoot } from './package-root.ts';

export const SETTINGS_FILE = 'settings.json';

/** Stages a prebuilt bundle with the settings file, so that synthesis needs neither a bundler nor Docker. */
export function stageFunctionCode(scope: Construct, name: FunctionName, settings: SettingsFile): Code {
  const bundle = join(getPackageRoot(), 'dist', 'lambda', name);
  if (!existsSync(join(bundle, 'index.mjs'))) throw new Error(`${bundle} has no bundle. Run "npm run build" first.`);
  const directory = join((Stage.of(scope) as Stage).outdir, 'tollgate', scope.node.addr, name);
  rmSync(directory, { recursive: true, force: true });
  cpSync(bundle, directory, { recursive: true, dereference: true });
  writeFileSync(join(directory, SETTINGS_FILE), JSON.stringify(settings));
  // The archive preserves file modes and Lambda reads as another user, so a strict umask would deny it access.
  for (const path of readdirSync(directory, { recursive: true, encoding: 'utf8' }))
    chmodSync(join(directory, path), 0o755);
  return Code.fromAsset(directory);
}
