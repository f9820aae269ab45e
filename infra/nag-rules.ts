import { Validations } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';

/** The rules of cdk-nag's AwsSolutions pack that Tollgate suppresses, with the reason for each. */
const reasons = {
  S1: 'Access logs would need a further bucket and record signed URLs. CloudTrail data events can be added.',
  IAM4: "The CDK's own handler for bucket notifications uses AWS's basic policy to write its logs.",
  IAM5: 'Object keys are made at run time, so grants name a key prefix. No action has a wildcard.',
  L1: 'The runtime is pinned to the Node release that the bundles are tested on.',
  SQS3: 'This queue is the failure destination of the ingest function.',
  SMG4: 'Writing a new value rotates the key. A schedule would break the holders that read it only at startup.',
  APIG1: "Access logs need API Gateway's one logging role for the whole region, which a construct must not take over.",
  APIG2: 'The functions validate every request against its schema.',
  APIG3: 'A web ACL has a monthly fee and rules particular to each product. One can be attached to the stage.',
  APIG4: 'The functions check an API key or a JWT on every route that is not public.',
  APIG6: "Execution logs need API Gateway's one logging role for the whole region. The functions keep their own logs.",
  COG4: 'The functions accept JWTs from any issuer, Cognito among them.',
} as const;

export function acknowledgeNagRules(scope: IConstruct, ...rules: (keyof typeof reasons)[]): void {
  Validations.of(scope).acknowledge(...rules.map((rule) => ({ id: `AwsSolutions-${rule}`, reason: reasons[rule] })));
}
