import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { AssemblyManifest, AwsCloudFormationStackProperties } from 'aws-cdk-lib/cloud-assembly-schema';
import type { Outputs } from '../../infra/stacks.ts';

export interface StackTarget {
  name: string;
  /** As `aws://account/region`. */
  environment: string;
  region: string;
  bootstrapParameter?: string;
  bootstrapVersion: number;
}

const readJson = <Shape>(path: string): Shape => JSON.parse(readFileSync(path, 'utf8'));

export function readStacks(assembly: string): StackTarget[] {
  const { artifacts = {} } = readJson<AssemblyManifest>(join(assembly, 'manifest.json'));
  return Object.entries(artifacts).flatMap(([name, { type, environment = '', properties }]) => {
    if (type !== 'aws:cloudformation:stack') return [];
    const stackProperties = properties as AwsCloudFormationStackProperties;
    return {
      name,
      environment,
      region: environment.split('/').at(-1) ?? '',
      bootstrapParameter: stackProperties.bootstrapStackVersionSsmParameter,
      bootstrapVersion: stackProperties.requiresBootstrapStackVersion ?? 0,
    };
  });
}

/** Reads a file from `cdk deploy --outputs-file`, and returns the outputs of the stack that has the API. */
export function readOutputs(path: string): { stackName: string; outputs: Outputs } {
  const found = Object.entries(readJson<Record<string, Outputs>>(path)).find(([, outputs]) => outputs.Url);
  if (!found) throw new Error(`No stack in ${path} has a Url among its outputs.`);
  return { stackName: found[0], outputs: found[1] };
}
