import { join } from 'node:path';
import { Command } from 'commander';
import { addAdminKey, hasAdminKey, openTable } from './admin-key.ts';
import { checkAlarmSubscriptions } from './alarms.ts';
import { readOutputs, readStacks } from './assembly.ts';
import { bootstrapIfNeeded } from './bootstrap.ts';
import { waitUntilHealthy } from './health.ts';
import { createKeyFileWriter } from './key-file.ts';
import { reportFailure, runProgram } from './run.ts';

const ASSEMBLY = 'cdk.out';
const OUTPUTS_FILE = join(ASSEMBLY, 'outputs.json');

interface Options {
  context?: string[];
  newAdminKey?: boolean;
  yes?: boolean;
}

async function deploy({ context = [], newAdminKey, yes }: Options): Promise<void> {
  await runProgram('cdk', [
    'synth',
    '--quiet',
    '--output',
    ASSEMBLY,
    ...context.flatMap((pair) => ['--context', pair]),
  ]);
  const stacks = readStacks(ASSEMBLY);
  if (stacks.some(({ environment }) => environment.includes('unknown-account'))) {
    throw new Error('No working AWS credentials were found. Sign in, or set AWS_PROFILE, and try again.');
  }
  for (const stack of stacks) await bootstrapIfNeeded(stack, ASSEMBLY);
  const approval = yes ? ['--require-approval', 'never'] : [];
  await runProgram('cdk', ['deploy', '--all', '--app', ASSEMBLY, '--outputs-file', OUTPUTS_FILE, ...approval]);

  const { stackName, outputs } = readOutputs(OUTPUTS_FILE);
  const table = openTable(outputs.Table, { region: stacks.find(({ name }) => name === stackName)?.region });
  if (newAdminKey || !(await hasAdminKey(table))) {
    await addAdminKey(table, createKeyFileWriter(stackName, outputs.Url));
  } else {
    console.log('An admin key exists already. For another: npm run deploy -- --new-admin-key');
  }
  await waitUntilHealthy(outputs.Url);
  console.log(`Tollgate is running at ${outputs.Url}`);
  const warning = await checkAlarmSubscriptions(outputs.AlarmTopicArn);
  if (warning) console.warn(`Warning: ${warning}`);
}

const command = new Command('npm run deploy --')
  .description('Deploys Tollgate to the AWS account and region of the current credentials.')
  .option('-c, --context <key=value...>', 'CDK context, such as settings=FILE; see docs/deployment.md')
  .option('--new-admin-key', 'create an admin key even if one exists')
  .option('-y, --yes', 'do not ask before changing permissions');
await deploy(command.parse().opts()).catch(reportFailure);
