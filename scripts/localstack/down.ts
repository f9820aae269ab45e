import { reportFailure } from '../deploy/run.ts';
import { removeContainer, requireDocker } from './container.ts';
import { removeDevFile } from './dev-file.ts';

async function stopDevelopmentStack(): Promise<void> {
  // Even if Docker has stopped, the CLI must no longer use this deployment.
  removeDevFile();
  requireDocker();
  await removeContainer();
}

await stopDevelopmentStack().catch(reportFailure);
