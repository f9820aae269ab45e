import { configDefaults, defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Without a cache, Vitest starts the largest files first. These are small and slow, and would finish last and alone. */
const SLOW_FILES = /browser\/|permissions\/roles|e2e\/|stack\/recovery|simulation\//;

/** These run the handlers in process and mock no module, so they share a worker's loaded and optimized code. */
const IN_PROCESS_FILES = [
  'handlers/*',
  'journal/!(drill)',
  'limits/*',
  'openapi/*',
  'properties/*',
  'replication/!(heartbeat)',
].map((pattern) => `test/${pattern}.test.ts`);

/** These share one local stack, which takes seconds of CPU time to warm up, and a worker's loaded CLI. */
const CLIENT_FILES = ['test/client/*.test.ts', 'test/cli/**/*.test.ts'];

class SlowFirstSequencer extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const getRank = ({ moduleId }: TestSpecification): number => (SLOW_FILES.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).toSorted((a, b) => getRank(a) - getRank(b));
  }
}

const exclude = [...configDefaults.exclude, 'test/{package,deployed}/**', ...IN_PROCESS_FILES, ...CLIENT_FILES];
const suiteProjects = [
  { name: 'isolated', include: ['test/**/*.test.ts'], exclude },
  { name: 'in-process', include: IN_PROCESS_FILES, isolate: false, restoreMocks: true },
  { name: 'client', include: CLIENT_FILES, isolate: false, globalSetup: 'test/client/shared-stack.ts' },
];
/** These run only in their own mode: the first needs the registry, and the others moto and MinIO. */
const FILES_BY_MODE: Record<string, string> = {
  package: 'test/package/*.test.ts',
  deployed: 'test/deployed/deployed.test.ts',
  'template-mutations': 'test/deployed/mutations.test.ts',
};
const listProjects = (mode: string) =>
  FILES_BY_MODE[mode] ? [{ name: mode, include: [FILES_BY_MODE[mode]] }] : suiteProjects;

export default defineConfig(({ mode }) => ({
  test: {
    projects: listProjects(mode).map((test) => ({ extends: true, test })),
    sequence: { sequencer: SlowFirstSequencer },
    // The default leaves one core idle, and many of these tests mostly wait.
    maxWorkers: '100%',
    testTimeout: 180_000,
    hookTimeout: 60_000,
    env: {
      AWS_EC2_METADATA_DISABLED: 'true',
      CDK_DISABLE_CLI_TELEMETRY: 'true',
      CDK_DISABLE_VERSION_CHECK: 'true',
    },
  },
}));
