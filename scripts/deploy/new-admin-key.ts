import { Command } from 'commander';
import { addAdminKey, hasAdminKey, openTable } from './admin-key.ts';
import { createKeyFileWriter } from './key-file.ts';
import { reportFailure } from './run.ts';

async function addKeyToTable(tableName: string, url: string): Promise<void> {
  const table = openTable(tableName, {});
  // Querying first also makes a wrong table or region fail before a key is saved.
  if (await hasAdminKey(table)) console.log('An admin key exists already. This adds another.');
  await addAdminKey(table, createKeyFileWriter(tableName, url));
}

await new Command('npm run admin-key --')
  .description('Adds an admin key to a Tollgate that your own CDK app deployed.')
  .argument('<table>', "the name of the construct's table")
  .argument('<url>', "the construct's url, which is saved beside the key")
  .action(addKeyToTable)
  .parseAsync()
  .catch(reportFailure);
