import { startServers } from '../support/servers.ts';

const { s3, sqs, dynamodb } = await startServers('embedded', process.argv[2]);
process.send?.({ s3, sqs, dynamodb });
process.on('disconnect', () => process.exit());
