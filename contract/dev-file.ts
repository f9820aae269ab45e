export const DEFAULT_DATA_DIRECTORY = '.tollgate';
export const DEV_FILE_NAME = 'dev.json';

/** What `tollgate dev` writes into its data directory once it is ready. */
export interface DevFile {
  url: string;
  adminKey: string;
  /** Belongs to a funded local account. */
  demoKey: string;
  aws: {
    region: string;
    accessKeyId: string;
    secretAccessKey: string;
    s3: string;
    sqs: string;
    dynamodb: string;
    bucket: string;
    replicaBucket: string;
    table: string;
    replicationQueueUrl: string;
    jobsQueueUrl: string;
  };
}
