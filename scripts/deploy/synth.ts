import { getOfflineEnvironment } from './offline.ts';
import { reportFailure, runProgram } from './run.ts';

const args = ['synth', '--strict', '--quiet', '--no-notices', '--no-lookups', ...process.argv.slice(2)];
const env = {
  ...getOfflineEnvironment(),
  AWS_REGION: 'us-east-1',
  // Nothing can listen on port 0.
  AWS_ENDPOINT_URL: 'http://127.0.0.1:0',
  // A replica stack derives its bucket name from the account id.
  CDK_DEFAULT_ACCOUNT: '111111111111',
};
await runProgram('cdk', args, env).catch(reportFailure);
