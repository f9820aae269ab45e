import { describe } from 'vitest';
import { defineConfirmTests } from './confirm.ts';
import { defineJobTests } from './jobs.ts';
import { defineStorageTests } from './storage.ts';
import { POLL_OPTIONS, useTarget } from './target.ts';
import { defineUploadTests } from './uploads.ts';

// A single test file, so that all tests share one stack and one consumer of its jobs queue.
const target = useTarget();

const options = { timeout: 2 * POLL_OPTIONS.timeout };

describe('confirm', options, () => defineConfirmTests(target));
describe('uploads', options, () => defineUploadTests(target));
describe('storage', options, () => defineStorageTests(target));
describe('jobs', options, () => defineJobTests(target));
