import type { Command } from 'commander';
import type { Tollgate } from '../../../client/node/index.ts';
import { createClient } from '../../connection.ts';
import { parsePositiveInteger } from '../../options.ts';

export interface OutputFlags {
  json?: boolean;
}

export interface ListFlags extends OutputFlags {
  limit: number;
  all?: boolean;
}

export const createAdminClient = (): Tollgate => createClient('operator');

export function addJsonCommand(parent: Command, usage: string, description: string): Command {
  return parent.command(usage).description(description).option('--json', 'print the result as JSON');
}

export function addListCommand(parent: Command, usage: string, description: string): Command {
  return addJsonCommand(parent, usage, description)
    .option('--limit <n>', 'the maximum number of items', parsePositiveInteger, 50)
    .option('--all', 'list all items');
}

export function addTimeRangeOptions(command: Command): Command {
  return command
    .option('--from <time>', 'inclusive; an RFC 3339 time, or a date, which means its start in UTC')
    .option('--to <time>', 'exclusive; in the same format');
}
