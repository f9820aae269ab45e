export { startDynamoDb } from './dynamodb/server.ts';
export { type ListenOptions, listenForObjects } from './s3/listen.ts';
export { type S3Options, startS3 } from './s3/server.ts';
export type { Emulator, EmulatorOptions } from './serve.ts';
export { startSqs } from './sqs/server.ts';
