import { execFile } from 'node:child_process';
import { mkdtempDisposable, readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { getOfflineEnvironment } from '../../scripts/deploy/offline.ts';

test("the example app passes cdk-nag, and connects Cognito's tokens and its worker", { timeout: 180_000 }, async () => {
  await using output = await mkdtempDisposable(join(tmpdir(), 'tollgate-example-'));
  const readJson = async (name: string) => JSON.parse(await readFile(join(output.path, name), 'utf8'));
  // The app registers cdk-nag, so any finding makes it exit with an error.
  await promisify(execFile)(process.execPath, ['app.ts'], {
    cwd: 'examples/cdk-app',
    env: { ...getOfflineEnvironment(), CDK_OUTDIR: output.path },
  });

  const resources = Object.entries((await readJson('WordCount.template.json')).Resources);
  const listProperties = (type: string, idPrefix: string) =>
    resources
      .filter(([id, { Type }]) => Type === type && id.startsWith(idPrefix))
      .map(([, { Properties }]) => Properties);
  const [{ Environment }] = listProperties('AWS::Lambda::Function', 'UploadsFunctionsapi');
  expect(Object.values(Environment.Variables)).toEqual(
    expect.arrayContaining([
      { 'Fn::GetAtt': [expect.stringMatching(/^Users/), 'ProviderURL'] },
      { Ref: expect.stringMatching(/^UsersWeb/) },
    ]),
  );
  expect(listProperties('AWS::Lambda::EventSourceMapping', 'Worker')).toHaveLength(2);
});
