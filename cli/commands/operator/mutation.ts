import type { Command } from 'commander';
import { generateId } from '../../../client/ids.ts';
import { type CallOptions, hasCode } from '../../../client/node/index.ts';
import { CliError, exitCodes, toCliError } from '../../errors.ts';
import { createInterruptSignal } from '../../interrupt.ts';
import { addJsonCommand, type OutputFlags } from './command.ts';

export interface MutationFlags extends OutputFlags {
  idempotencyKey?: string;
}

export interface DestructiveFlags extends MutationFlags {
  yes?: boolean;
}

/** A command that changes server state. Its action must send the request through `runMutation`. */
export function addMutationCommand(parent: Command, usage: string, description: string): Command {
  return addJsonCommand(parent, usage, description).option(
    '--idempotency-key <key>',
    'a repeat with the same key changes nothing and prints the same result',
  );
}

/** Sends one mutating request. If its outcome is unknown, the error names the key that makes a repeat safe. */
export async function runMutation<Result>(
  flags: MutationFlags,
  sendRequest: (options: CallOptions) => Promise<Result>,
): Promise<Result> {
  const { idempotencyKey = generateId() } = flags;
  try {
    return await sendRequest({ idempotencyKey, signal: createInterruptSignal() });
  } catch (error) {
    const { message, exitCode } = toCliError(error);
    if (hasCode(error, 'idempotency_mismatch')) {
      const advice = 'Repeat the original arguments, or pass a new --idempotency-key for a new change.';
      throw new CliError(message, advice, exitCode);
    }
    if (exitCode !== exitCodes.unreachable && exitCode !== exitCodes.interrupted) throw error;
    const advice = `It may have been applied. To apply it once, repeat it with --idempotency-key ${idempotencyKey}`;
    throw new CliError(message, advice, exitCode);
  }
}
