import type { Command } from 'commander';
import { DEFAULT_DATA_DIRECTORY } from '../../contract/dev-file.ts';
import type { StackOptions } from '../../localstack/embedded/runner/stack.ts';
import { createRangeParser, parseHttpUrl } from '../options.ts';

const DEFAULT_PORT = 4780;

const parseEndpointUrl = (text: string): string => parseHttpUrl(text).href.replace(/\/$/, '');

export function addDevCommand(program: Command): void {
  program
    .command('dev')
    .description('run the whole stack locally, without Docker or an AWS account')
    .option(
      '--port <number>',
      'the port of the API and console; 0 picks a free one',
      createRangeParser(0, 65_535),
      DEFAULT_PORT,
    )
    .option('--data <dir>', 'the data directory for objects, tables and queues', DEFAULT_DATA_DIRECTORY)
    .option('--config <file>', 'a JSON file of settings')
    .option('--s3 <url>', 'an external S3 server to use instead of the emulator', parseEndpointUrl)
    .option('--sqs <url>', 'an external SQS server', parseEndpointUrl)
    .option('--dynamodb <url>', 'an external DynamoDB server', parseEndpointUrl)
    .action(async (options: StackOptions) => {
      const { runDev } = await import('../../localstack/embedded/runner/main.ts');
      await runDev(options);
    });
}
