import { execFile, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

/** For `test.skipIf`. CI sets the variable, so that a missing program fails the test instead. */
export const shouldSkipWithout = (program: unknown) => !program && !process.env.TOLLGATE_TEST_EVERYTHING;

/** The first `python3` on PATH that has `moduleName`. */
export function findPython(moduleName: string) {
  const script = `import importlib.util, sys; sys.exit(not importlib.util.find_spec("${moduleName}"))`;
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((directory) => join(directory, 'python3'))
    .find((path) => existsSync(path) && spawnSync(path, ['-c', script]).status === 0);
}

/** Runs a program with no variables but PATH and `env`, so that it finds none of the user's profiles or proxies. */
export function runIsolated(program: string, args: string[], { cwd, env = {} }) {
  return promisify(execFile)(program, args, { cwd, env: { PATH: process.env.PATH, HOME: cwd, ...env } });
}
