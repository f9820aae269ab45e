/** Resource definitions shared by the CDK construct and the embedded runner. */

export const functions = {
  api: { timeoutSeconds: 29, memoryMb: 1024 },
  confirm: { timeoutSeconds: 29, memoryMb: 512 },
  ingest: { timeoutSeconds: 60, memoryMb: 512 },
  replicate: { timeoutSeconds: 300, memoryMb: 512 },
  deliver: { timeoutSeconds: 30, memoryMb: 512 },
  sweep: { timeoutSeconds: 120, memoryMb: 1024 },
} as const;

export type FunctionName = keyof typeof functions;

/** The gateway sends this route to `confirm`, and every other to `api`. */
export const CONFIRM_ROUTE = { method: 'POST', resource: '/v1/orders/{id}/confirm' } as const;

export interface QueueConfig {
  /** The function that the queue triggers, with partial batch responses on. */
  consumer?: FunctionName;
  batchSize?: number;
  /** For the replication queue this is the setting `replication.maxConcurrency`. */
  maxConcurrency?: number;
  visibilitySeconds: number;
  /** Every queue has a dead-letter queue. Attempts are counted in the table, so this only catches crash loops. */
  maxReceiveCount: number;
}

export const MAX_RECEIVE_COUNT = 40;

function buildConsumerQueue(consumer: FunctionName, maxConcurrency?: number): QueueConfig {
  const visibilitySeconds = 6 * functions[consumer].timeoutSeconds;
  return { consumer, batchSize: 10, maxConcurrency, visibilitySeconds, maxReceiveCount: MAX_RECEIVE_COUNT };
}

export type QueueName = 'replication' | 'journal' | 'events' | 'webhooks' | 'jobs' | 'inspections';

export const queues: Record<QueueName, QueueConfig> = {
  replication: buildConsumerQueue('replicate'),
  // A queue of its own, so that it never waits behind copies. One invocation does the work, and 2 is Lambda's minimum.
  journal: buildConsumerQueue('replicate', 2),
  events: buildConsumerQueue('deliver', 50),
  webhooks: buildConsumerQueue('deliver', 50),
  jobs: { visibilitySeconds: 300, maxReceiveCount: MAX_RECEIVE_COUNT },
  inspections: { visibilitySeconds: 300, maxReceiveCount: MAX_RECEIVE_COUNT },
};

/** Set on every function. */
export const environmentNames = {
  /** A JSON file of resolved settings, absolute or relative to the function's directory. */
  settingsFile: 'TOLLGATE_SETTINGS_FILE',
  /** The `service` dimension of metrics. */
  deployment: 'TOLLGATE_DEPLOYMENT',
  table: 'TOLLGATE_TABLE',
  bucket: 'TOLLGATE_BUCKET',
  replicaBucket: 'TOLLGATE_REPLICA_BUCKET',
  replicaRegion: 'TOLLGATE_REPLICA_REGION',
  replication: 'TOLLGATE_REPLICATION_QUEUE_URL',
  replicationDeadLetters: 'TOLLGATE_REPLICATION_DEAD_LETTER_QUEUE_URL',
  journal: 'TOLLGATE_JOURNAL_QUEUE_URL',
  events: 'TOLLGATE_EVENTS_QUEUE_URL',
  webhooks: 'TOLLGATE_WEBHOOKS_QUEUE_URL',
  jobs: 'TOLLGATE_JOBS_QUEUE_URL',
  inspections: 'TOLLGATE_INSPECTIONS_QUEUE_URL',
} as const;

export const optionalEnvironmentNames = {
  /** A Secrets Manager secret that holds `{accessKeyId, secretAccessKey}` for an external replica. */
  replicaSecret: 'TOLLGATE_REPLICA_SECRET',
  replicaAccessKeyId: 'TOLLGATE_REPLICA_ACCESS_KEY_ID',
  replicaSecretAccessKey: 'TOLLGATE_REPLICA_SECRET_ACCESS_KEY',
  /** Secrets Manager secrets whose values are API keys. */
  adminKeySecret: 'TOLLGATE_ADMIN_KEY_SECRET',
  workerKeySecret: 'TOLLGATE_WORKER_KEY_SECRET',
  /** The S3 endpoint to sign URLs for, where callers reach S3 by another name than the functions do. */
  publicS3Endpoint: 'TOLLGATE_PUBLIC_S3_ENDPOINT',
} as const;

export const METRICS_NAMESPACE = 'Tollgate';

/** `replicate` emits `ReplicationLagSeconds` and `UpkeepFailingSeconds`. `sweep` emits the others. */
export type MetricName =
  | 'ReplicationLagSeconds'
  | 'UpkeepFailingSeconds'
  | 'ReplicationBacklog'
  | 'ReplicationOldestSeconds'
  | 'ReplicationFailed'
  | 'JournalLagSeconds'
  | 'BreakerOpen'
  | 'OldestJobSeconds'
  | 'StalledInspections'
  | 'ExpiryBlockedOrders'
  | 'DisabledWebhooks'
  | 'SweepErrors'
  | 'SweepCompleted';
