import type { AwsCall } from './harness.ts';

/** Creates an error in the shape that the AWS SDK throws. */
export function createAwsError(name: string, httpStatusCode?: number, fields = {}) {
  return Object.assign(new Error(`Injected ${name}`), { name, $metadata: { httpStatusCode }, ...fields });
}

export const isTableWrite = ({ operation }: AwsCall) =>
  /^(PutItem|UpdateItem|DeleteItem|TransactWriteItems)$/.test(operation);

/** Creates DynamoDB's error for a write that conflicts with a transaction in progress. No emulator produces it. */
export function createConflictError({ operation, input }: AwsCall) {
  if (operation !== 'TransactWriteItems') return createAwsError('TransactionConflictException', 400);
  const CancellationReasons = input.TransactItems.map((_, index) => ({
    Code: index === 1 ? 'TransactionConflict' : 'None',
  }));
  return createAwsError('TransactionCanceledException', 400, { CancellationReasons });
}
