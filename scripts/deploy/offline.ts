import { devNull } from 'node:os';
import type { Environment } from './run.ts';

/** This process's environment without the variables that could direct the CDK or SDK to a real AWS account. */
export function getOfflineEnvironment(): Environment {
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(AWS|AMAZON)_/.test(name))),
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_EC2_METADATA_DISABLED: 'true',
    CDK_DISABLE_CLI_TELEMETRY: 'true',
    CDK_DISABLE_VERSION_CHECK: 'true',
  };
}

export const EMULATOR_REGION = 'us-east-1';
/** LocalStack verifies signatures of keys that it did not issue against the secret `test`. */
export const EMULATOR_CREDENTIALS = { accessKeyId: 'test', secretAccessKey: 'test' } as const;

/** Directs the CDK CLI to the emulator at `endpoint`, a loopback URL. */
export function getEmulatorEnvironment(endpoint: string, cdkHome: string): Environment {
  return {
    ...getOfflineEnvironment(),
    AWS_REGION: EMULATOR_REGION,
    AWS_ACCESS_KEY_ID: EMULATOR_CREDENTIALS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: EMULATOR_CREDENTIALS.secretAccessKey,
    AWS_ENDPOINT_URL: endpoint,
    AWS_ENDPOINT_URL_S3: endpoint,
    // An emulator parses the template's URL, and would take `127` for a bucket name.
    AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION: endpoint.replace('127.0.0.1', 'localhost'),
    // The CDK caches an account id by access key, and each emulator has another account id.
    CDK_HOME: cdkHome,
  };
}
