import { Stack } from 'aws-cdk-lib';
import { Tollgate } from 'tollgate-uploads/cdk';
import { createLambdaHandler } from 'tollgate-uploads/lambda';
import { startStack } from 'tollgate-uploads/testing';

export * from 'tollgate-uploads/uppy';

export const uploads = new Tollgate(new Stack(), 'Uploads');
// @ts-expect-error: these would pass if the types had resolved to `any`.
new Tollgate(new Stack(), 'Uploads', { unknown: 1 });
// @ts-expect-error
startStack({ settings: { sweepSeconds: '1' } });
// @ts-expect-error
createLambdaHandler({ concurrency: '1' });
