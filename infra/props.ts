import type { Duration, RemovalPolicy } from 'aws-cdk-lib';
import type { ICertificate } from 'aws-cdk-lib/aws-certificatemanager';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { Runtime } from 'aws-cdk-lib/aws-lambda';
import type { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { IHostedZone } from 'aws-cdk-lib/aws-route53';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { SettingsInput } from '../contract/settings.ts';

export interface Domain {
  /** Such as `uploads.example.com`. */
  readonly domainName: string;
  /** In the stack's own region. */
  readonly certificate: ICertificate;
  /** @default no record is made; point your own at `api.domainName` */
  readonly hostedZone?: IHostedZone;
}

export interface Throttle {
  /** @default 500 */
  readonly requestsPerSecond?: number;
  /** @default 1000 */
  readonly burst?: number;
}

export interface TollgateProps {
  /** The format of `tollgate dev --config`. Any string value may be a CDK token. */
  readonly settings?: SettingsInput;
  /**
   * The bucket of a `TollgateReplicaStack`, or any other. Import one from another region with its `region`.
   * @default the store that `settings.replica` names, or else a second bucket in this stack
   */
  readonly replicaBucket?: IBucket;
  /** Holds `{"accessKeyId", "secretAccessKey"}` for the store at `settings.replica.endpoint`. @default none */
  readonly replicaSecret?: ISecret;
  /** Encrypts the table, the queues and the buckets made in this stack. @default keys that AWS manages */
  readonly encryptionKey?: IKey;
  /** @default API Gateway's own address */
  readonly domain?: Domain;
  /** Shared by all callers. @default 500 requests a second, in bursts of 1000 */
  readonly throttle?: Throttle;
  /** Node.js 24 or later. LocalStack needs `Runtime.NODEJS_24_X`. @default Runtime.NODEJS_26_X */
  readonly runtime?: Runtime;
  /** @default one month */
  readonly logRetention?: RetentionDays;
  /** `DESTROY` deletes the table, the buckets' contents and the logs with the stack. @default RemovalPolicy.RETAIN */
  readonly removalPolicy?: RemovalPolicy;
  /** Notified when an alarm fires or clears. @default a new topic */
  readonly alarmTopic?: ITopic;
  /** Subscribed to the alarm topic. SNS sends it a confirmation link first. @default no subscription */
  readonly alarmEmail?: string;
  /** The alarm fires when a file has waited this long for replication. @default 15 minutes */
  readonly replicationLagAlarmAfter?: Duration;
  /** The alarm fires when an order has been PROCESSING for this long. @default 1 day */
  readonly stuckOrderAlarmAfter?: Duration;
}
