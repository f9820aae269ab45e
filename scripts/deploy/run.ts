import { spawn } from 'node:child_process';
import { once } from 'node:events';

export type Environment = NodeJS.ProcessEnv;

/** Runs `program` from PATH with inherited stdio, and throws unless it exits with 0. */
export async function runProgram(program: string, args: string[], env: Environment = process.env): Promise<void> {
  const [code, signal] = await once(spawn(program, args, { env, stdio: 'inherit' }), 'exit');
  if (code !== 0) throw new Error(`"${program} ${args[0]}" failed (${signal ?? `exit code ${code}`}).`);
}

/** Prints the error's message without a stack trace, and sets exit code 1. */
export function reportFailure(error: Error): void {
  console.error(error.message);
  process.exitCode = 1;
}
