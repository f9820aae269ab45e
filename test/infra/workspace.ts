import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

/** A working directory under `root` for a script whose PATH contains only mock programs. */
export function createWorkspace(root: string) {
  const directory = mkdtempSync(join(root, 'case-'));
  const [binDirectory, callsFile] = [join(directory, 'bin'), join(directory, 'calls')];
  mkdirSync(binDirectory);
  writeFileSync(callsFile, '');

  /** A program that records its arguments and environment, then runs `body`. */
  function writeMockProgram(name: string, body = ''): void {
    const script = `#!${process.execPath}
      const fs = require('node:fs');
      const args = process.argv.slice(2);
      const option = (name) => args.includes(name) && args[args.indexOf(name) + 1];
      const call = { line: ['${name}', ...args].join(' '), env: process.env };
      fs.appendFileSync(${JSON.stringify(callsFile)}, JSON.stringify(call) + '\\n');
      ${body}`;
    writeFileSync(join(binDirectory, name), script, { mode: 0o755 });
  }

  function writeMockCdk(name: string, { outputs = {}, account = '111111111111', failingCommand = '' }): void {
    const properties = {
      requiresBootstrapStackVersion: 6,
      bootstrapStackVersionSsmParameter: '/cdk-bootstrap/x/version',
    };
    const buildStack = (region) => ({
      type: 'aws:cloudformation:stack',
      environment: `aws://${account}/${region}`,
      properties,
    });
    const artifacts = {
      TollgateReplica: buildStack('us-west-2'),
      Tollgate: buildStack('eu-west-1'),
      Tree: { type: 'cdk:tree' },
    };
    writeMockProgram(
      name,
      `if (args[0] === '${failingCommand}') process.exit(3);
      const save = (path, value) => fs.writeFileSync(path, JSON.stringify(value));
      if (option('--output')) fs.mkdirSync(option('--output'), { recursive: true });
      if (option('--output')) save(option('--output') + '/manifest.json', ${JSON.stringify({ artifacts })});
      if (option('--outputs-file')) save(option('--outputs-file'), ${JSON.stringify({ TollgateReplica: {}, Tollgate: outputs })});`,
    );
  }

  function runScript(script: string, args: string[], variables: object) {
    const env = { PATH: binDirectory, HOME: directory, AWS_EC2_METADATA_DISABLED: 'true', ...variables };
    return new Promise<{ code: number; stdout: string; output: string }>((done) => {
      execFile(process.execPath, [resolve(script), ...args], { cwd: directory, env }, (error, stdout, stderr) =>
        done({ code: error?.code ?? 0, stdout, output: stdout + stderr }),
      );
    });
  }

  const readCalls = () =>
    readFileSync(callsFile, 'utf8')
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  const readCommandLines = () => readCalls().map(({ line }) => line);
  return { directory, writeMockProgram, writeMockCdk, runScript, readCalls, readCommandLines };
}
