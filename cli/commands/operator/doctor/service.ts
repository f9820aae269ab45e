import type { ReplicationHealth } from '../../../../contract/types/replication.ts';
import { CliError, exitCodes } from '../../../errors.ts';
import { type DoctorContext, waitUntil } from './context.ts';

const DEFAULT_SWEEP_MS = 60_000;
const MAX_MISSED_SWEEPS = 3;

export async function checkApi({ tollgate, signal }: DoctorContext): Promise<string> {
  await tollgate.health({ signal });
  return `${tollgate.url} is reachable`;
}

export async function checkKey({ tollgate, signal }: DoctorContext): Promise<string> {
  const { role } = await tollgate.getCaller({ signal });
  if (role === 'admin') return 'an admin key';
  throw new CliError(
    `The key's role is "${role}"; expected "admin".`,
    'Set TOLLGATE_KEY to an admin key.',
    exitCodes.denied,
  );
}

/** Uses only server timestamps, so local clock skew has no effect. */
const getMsSinceLastSweep = ({ at, history }: ReplicationHealth): number =>
  Date.parse(at) - Date.parse(history.at(-1)?.at ?? '');

/** The API does not expose the schedule, so it is estimated as the median interval between sweeps. */
function hasRecentSweep(health: ReplicationHealth): boolean {
  const times = health.history.map(({ at }) => Date.parse(at));
  const intervalsMs = times.slice(1).map((time, index) => time - (times[index] ?? time));
  const medianIntervalMs = intervalsMs.sort((a, b) => a - b)[Math.floor((intervalsMs.length - 1) / 2)] ?? 0;
  return getMsSinceLastSweep(health) <= MAX_MISSED_SWEEPS * Math.max(medianIntervalMs, DEFAULT_SWEEP_MS);
}

export async function checkSweep(context: DoctorContext): Promise<string> {
  const health = await waitUntil(context, () => context.tollgate.getReplicationHealth(), hasRecentSweep);
  const lastRunText =
    health.history.length > 0 ? `last ran ${Math.round(getMsSinceLastSweep(health) / 1000)} s ago` : 'has never run';
  if (hasRecentSweep(health)) return lastRunText;
  throw new CliError(
    `The sweep ${lastRunText}.`,
    "Check that its schedule is enabled, and read the sweep function's logs.",
  );
}
