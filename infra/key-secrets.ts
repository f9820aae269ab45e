import { type ISecret, Secret } from 'aws-cdk-lib/aws-secretsmanager';
import type { Construct } from 'constructs';
import { acknowledgeNagRules } from './nag-rules.ts';

/** 64 hexadecimal digits. Changing these options makes CloudFormation rotate every deployment's keys. */
const KEY_GENERATOR = {
  passwordLength: 64,
  excludeUppercase: true,
  excludePunctuation: true,
  excludeCharacters: 'ghijklmnopqrstuvwxyz',
};

/** Secrets Manager generates the key and the functions read it at run time, so CloudFormation never sees it. */
export function createKeySecret(scope: Construct, id: string, role: 'admin' | 'worker'): ISecret {
  const secret = new Secret(scope, id, { description: `Tollgate: ${role} key`, generateSecretString: KEY_GENERATOR });
  acknowledgeNagRules(secret, 'SMG4');
  return secret;
}
