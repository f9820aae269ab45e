import { describe, expect, test } from 'vitest';
import { ResourceScope } from '../../localstack/embedded/runner/resource-scope.ts';
import { startDeployment } from './deployment.ts';
import { DEPLOY_TIMEOUT_MS, useAssembly } from './fixture.ts';
import { runMainFlow } from './main-flow.ts';

const STEP_TIMEOUT_MS = 30_000;

const findId = (template, prefix: string) =>
  Object.keys(template.Resources).find((id) => new RegExp(`^${prefix}[0-9A-F]{8}$`).test(id));
const findProperties = (template, prefix: string) => template.Resources[findId(template, prefix)].Properties;

const mutations = {
  'a variable that names the wrong queue': {
    step: 'run the job',
    mutate(template) {
      const { Variables } = findProperties(template, 'UploadsFunctionsdeliverFunction').Environment;
      Variables.TOLLGATE_JOBS_QUEUE_URL = { Ref: findId(template, 'UploadsQueuesjobsDeadLetters') };
    },
  },
  'a handler that the zip does not export': {
    step: 'confirm',
    mutate(template) {
      findProperties(template, 'UploadsFunctionsconfirmFunction').Handler = 'index.main';
    },
  },
  'an index with another name': {
    step: 'sweep',
    mutate(template) {
      const { GlobalSecondaryIndexes } = findProperties(template, 'UploadsTable');
      GlobalSecondaryIndexes.find(({ IndexName }) => IndexName === 'due').IndexName = 'overdue';
    },
  },
  'a mapping to the wrong function': {
    step: 'replicate',
    mutate(template) {
      const mapping = findProperties(template, 'UploadsFunctionsreplicateFunctionreplication');
      mapping.FunctionName = { Ref: findId(template, 'UploadsFunctionsingestFunction') };
    },
  },
};

describe('the main flow fails on a template with', () => {
  const assembly = useAssembly();

  test.for(Object.entries(mutations))('%s', { timeout: DEPLOY_TIMEOUT_MS }, async ([, { step, mutate }]) => {
    await using scope = new ResourceScope();
    const deployment = await startDeployment(assembly.path, scope, mutate);
    await expect(runMainFlow(deployment, STEP_TIMEOUT_MS)).rejects.toThrow(`Step "${step}" failed`);
  });
});
