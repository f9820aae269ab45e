import { execFile } from 'node:child_process';
import { mkdtempDisposable, readdir, readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** Replacing one of these loses data, messages, logs or the API's URL. */
const STATEFUL_TYPE = /^AWS::(DynamoDB::\w*Table|S3::Bucket|SQS::Queue|Logs::LogGroup|ApiGateway::(RestApi|Stage))$/;

/** Synthesizes the CDK app of the checkout at `root`. Maps `stack/logicalId` to the resource type. */
export async function getStatefulLogicalIds(root: string, context: object) {
  await using output = await mkdtempDisposable(join(tmpdir(), 'tollgate-logical-ids-'));
  const env = {
    CDK_OUTDIR: output.path,
    CDK_CONTEXT_JSON: JSON.stringify(context),
    CDK_DEFAULT_ACCOUNT: '111111111111',
    CDK_DEFAULT_REGION: 'eu-west-1',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  await promisify(execFile)(process.execPath, [join(root, 'infra/app.ts')], { cwd: output.path, env });
  const types = {};
  for (const name of (await readdir(output.path)).filter((file) => file.endsWith('.template.json'))) {
    const { Resources } = JSON.parse(await readFile(join(output.path, name), 'utf8'));
    for (const [id, { Type }] of Object.entries(Resources)) {
      if (STATEFUL_TYPE.test(Type)) types[`${name.split('.')[0]}/${id}`] = Type;
    }
  }
  return types;
}
