import { describe } from 'vitest';
import { defineCommandTests } from './command.ts';
import { defineCrashTests } from './crashes.ts';
import { useWorkerStack } from './fixture.ts';
import { defineLambdaTests } from './lambda.ts';
import { defineSdkTests } from './sdk.ts';

// The tests mostly wait, and each has its own kind, so they share one stack and run concurrently.
const test = useWorkerStack();
describe.concurrent('workers that are killed', () => defineCrashTests(test));
describe.concurrent('work()', () => defineSdkTests(test));
describe.concurrent('createLambdaHandler()', () => defineLambdaTests(test));
describe.concurrent('tollgate work', () => defineCommandTests(test));
