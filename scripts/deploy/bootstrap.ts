import { GetParameterCommand, ParameterNotFound, SSMClient } from '@aws-sdk/client-ssm';
import type { StackTarget } from './assembly.ts';
import { runProgram } from './run.ts';

/** Skips a bootstrap stack of a sufficient version, because its owner may have customized it. */
export async function bootstrapIfNeeded(stack: StackTarget, assembly: string): Promise<void> {
  if ((await getBootstrapVersion(stack)) >= stack.bootstrapVersion) return;
  // Without --app, the CDK would synthesize again without the context and overwrite the assembly.
  await runProgram('cdk', ['bootstrap', stack.environment, '--app', assembly]);
}

async function getBootstrapVersion({ region, bootstrapParameter }: StackTarget): Promise<number> {
  try {
    const { Parameter } = await new SSMClient({ region }).send(new GetParameterCommand({ Name: bootstrapParameter }));
    return Number(Parameter?.Value);
  } catch (error) {
    if (error instanceof ParameterNotFound) return 0;
    throw error;
  }
}
