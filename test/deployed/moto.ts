import { execFile } from 'node:child_process';
import { cp, readFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { S3 } from '@aws-sdk/client-s3';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { SQS } from '@aws-sdk/client-sqs';
import { SSM } from '@aws-sdk/client-ssm';
import { readOutputs } from '../../scripts/deploy/assembly.ts';
import { EMULATOR_REGION, getEmulatorEnvironment } from '../../scripts/deploy/offline.ts';
import { startServers } from '../support/servers.ts';
import { MOTO_ACCOUNT, TEMPLATE_FILE } from './assembly.ts';

export const ASSETS_BUCKET = `cdk-hnb659fds-assets-${MOTO_ACCOUNT}-${EMULATOR_REGION}`;

/** The clients call moto. Only `minio` calls MinIO, which holds the files because it checks signatures and checksums. */
export async function startMoto() {
  const servers = await startServers('independent');
  const url = servers.sqs;
  const config = { endpoint: url, region: servers.region, credentials: { ...servers.credentials } };
  return {
    url,
    servers,
    close: servers.close,
    minio: new S3({ ...config, endpoint: servers.s3, forcePathStyle: true }),
    dynamodb: new DynamoDB({ ...config, endpoint: servers.dynamodb }),
    s3: new S3({ ...config, forcePathStyle: true }),
    sqs: new SQS({ ...config, useQueueUrlAsEndpoint: false }),
    ssm: new SSM(config),
    secrets: new SecretsManager(config),
    /** moto reads only the service and region from the signature. */
    async getLambdaJson(path: string) {
      const authorization = `AWS4-HMAC-SHA256 Credential=test/20270101/${EMULATOR_REGION}/lambda/aws4_request`;
      return (await fetch(`${url}/2015-03-31/${path}`, { headers: { authorization } })).json();
    },
  };
}

export type Moto = Awaited<ReturnType<typeof startMoto>>;

/** What `cdk deploy` needs from a bootstrap stack. */
async function bootstrap({ s3, ssm }: Moto) {
  await s3.createBucket({ Bucket: ASSETS_BUCKET });
  await ssm.putParameter({ Name: '/cdk-bootstrap/hnb659fds/version', Type: 'String', Value: '30' });
}

/** Replaces each resource that moto's CloudFormation cannot create. A parameter of the same id resolves its `Ref`. */
async function adaptTemplate({ secrets }: Moto, template) {
  const adapted = structuredClone(template);
  for (const [id, { Type, Properties }] of Object.entries(template.Resources)) {
    const isPartOfCustomResource = JSON.stringify([id, Properties]).includes('BucketNotificationsHandler');
    let reference: string | undefined;
    if (Type === 'AWS::SecretsManager::Secret') {
      const { RandomPassword } = await secrets.getRandomPassword(Properties.GenerateSecretString);
      reference = (await secrets.createSecret({ Name: id, SecretString: RandomPassword })).ARN;
    } else if (Type === 'AWS::ApiGateway::Stage') {
      reference = Properties.StageName;
    } else if (Type !== 'AWS::CloudWatch::Dashboard' && !isPartOfCustomResource) {
      continue;
    }
    delete adapted.Resources[id];
    if (reference) adapted.Parameters[id] = { Type: 'String', Default: reference };
  }
  return adapted;
}

/** Runs `cdk deploy` on a copy of `assembly`. Resolves to the template after `mutate`, its outputs and the CLI's log. */
export async function deployToMoto(moto: Moto, assembly: string, directory: string, mutate?: (template) => void) {
  const [app, outputsFile] = [join(directory, 'cdk.out'), join(directory, 'outputs.json')];
  await Promise.all([cp(assembly, app, { recursive: true }), bootstrap(moto)]);
  const template = JSON.parse(await readFile(join(app, TEMPLATE_FILE), 'utf8'));
  mutate?.(template);
  await writeFile(join(app, TEMPLATE_FILE), JSON.stringify(await adaptTemplate(moto, template)));
  const flags = ['--method=direct', '--require-approval=never', '--no-notices', `--outputs-file=${outputsFile}`];
  const { stdout, stderr } = await promisify(execFile)(
    resolve('node_modules/.bin/cdk'),
    ['deploy', '--app', app, ...flags],
    {
      cwd: directory,
      env: getEmulatorEnvironment(moto.url, join(directory, 'cdk-home')),
    },
  );
  return { template, outputs: readOutputs(outputsFile).outputs, cdkLog: stdout + stderr };
}

export async function copyBucketsToMinio({ s3, minio }: Moto) {
  for (const { Name: Bucket } of (await s3.listBuckets()).Buckets) {
    await minio.createBucket({ Bucket });
    const { Status } = await s3.getBucketVersioning({ Bucket });
    if (Status) await minio.putBucketVersioning({ Bucket, VersioningConfiguration: { Status } });
  }
}
