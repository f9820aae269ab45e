import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { DEFAULT_DATA_DIRECTORY } from '../../contract/dev-file.ts';
import { loadSettingsFile } from '../../infra/settings-file.ts';
import { reportFailure } from '../deploy/run.ts';
import { requireDocker } from './container.ts';
import { assertDevFileAvailable, DEV_FILE_PATH, writeDevFile } from './dev-file.ts';
import { startOnLocalStack } from './stack.ts';

/** As in the CDK, the command line takes precedence over cdk.json. */
function findSettingsPath(context: string[]): string | undefined {
  const argument = context.findLast((pair) => pair.startsWith('settings='))?.slice('settings='.length);
  return (
    argument ?? (existsSync('cdk.json') ? JSON.parse(readFileSync('cdk.json', 'utf8')).context?.settings : undefined)
  );
}

async function startDevelopmentStack({ context = [] }: { context?: string[] }): Promise<void> {
  requireDocker();
  await assertDevFileAvailable();
  const settings = loadSettingsFile(findSettingsPath(context));
  const devFile = await startOnLocalStack({ settings, context, directory: join(DEFAULT_DATA_DIRECTORY, 'localstack') });
  writeDevFile(DEV_FILE_PATH, devFile);
  console.log(`
Tollgate is running on LocalStack at ${devFile.url}

  Console  ${devFile.url}/
  Keys     ${DEV_FILE_PATH} (sign in with its adminKey)

Run this command again to redeploy, and "npm run localstack:down" to stop.`);
}

const command = new Command('npm run localstack:up --')
  .description('Starts LocalStack, deploys Tollgate into it, and points the CLI at it.')
  .option('-c, --context <key=value...>', 'CDK context, such as settings=FILE; see docs/deployment.md');
await startDevelopmentStack(command.parse().opts()).catch(reportFailure);
