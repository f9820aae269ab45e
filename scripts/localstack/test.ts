import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadSettingsFile } from '../../infra/settings-file.ts';
import { getOfflineEnvironment } from '../deploy/offline.ts';
import { reportFailure, runProgram } from '../deploy/run.ts';
import { isContainerRunning, printContainerLogs, removeContainer, requireDocker } from './container.ts';
import { writeDevFile } from './dev-file.ts';
import { startOnLocalStack } from './stack.ts';

async function testOnLocalStack(): Promise<void> {
  requireDocker();
  if (isContainerRunning())
    throw new Error('LocalStack is running, and the tests would delete its data. Run "npm run localstack:down" first.');
  const settings = loadSettingsFile(join(import.meta.dirname, '../../test/e2e/settings.json'));
  await using directory = await mkdtempDisposable(join(tmpdir(), 'tollgate-localstack-'));
  const target = join(directory.path, 'target.json');
  // SIGINT also reaches the child process, whose failure triggers the cleanup below.
  process.once('SIGINT', () => console.error('Stopping LocalStack.'));
  try {
    writeDevFile(target, await startOnLocalStack({ settings, context: [], directory: directory.path }));
    await runProgram('vitest', ['run', 'test/e2e', ...process.argv.slice(2)], {
      ...getOfflineEnvironment(),
      TOLLGATE_TEST_TARGET: target,
    });
  } catch (error) {
    await printContainerLogs();
    throw error;
  } finally {
    await removeContainer();
  }
}

await testOnLocalStack().catch(reportFailure);
