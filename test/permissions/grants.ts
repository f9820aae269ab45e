import { FILE_PREFIX, JOURNAL_PREFIX, MANIFEST_PREFIX, PROBE_KEY } from '../../contract/object-keys.ts';
import { environmentNames, optionalEnvironmentNames } from '../../contract/topology.ts';
import { grants } from '../../infra/grants.ts';
import type { RecordedAction } from './recording.ts';

const TARGETS_BY_KEY_PREFIX = {
  [FILE_PREFIX]: 'Files',
  [MANIFEST_PREFIX]: 'Manifests',
  [JOURNAL_PREFIX]: 'Journal',
  [`${PROBE_KEY}-`]: 'Probe',
};

function getS3Target(store: 'primary' | 'replica', { action, suffix }: RecordedAction) {
  if (!suffix) return `${store}Bucket`;
  if (action === 's3:PutObject' && suffix.endsWith('/successor.json')) return `${store}Successors`;
  const prefix = Object.keys(TARGETS_BY_KEY_PREFIX).find((candidate) => suffix.startsWith(`/${candidate}`));
  return store + (TARGETS_BY_KEY_PREFIX[prefix] ?? suffix);
}

/** Returns the name under which infra/grants.ts lists the action's resource. */
function getTarget(recorded: RecordedAction) {
  const { variable, suffix } = recorded;
  const names = { ...environmentNames, ...optionalEnvironmentNames };
  const resource = Object.keys(names).find((key) => names[key] === variable);
  switch (resource) {
    case 'table':
      return suffix ? `${suffix.replace('/index/', '')}Index` : 'table';
    case 'bucket':
      return getS3Target('primary', recorded);
    case 'replicaBucket':
      return getS3Target('replica', recorded);
    case 'replicationDeadLetters':
    case 'replicaSecret':
    case 'adminKeySecret':
    case 'workerKeySecret':
      return resource;
    case undefined:
      return variable;
    default:
      return `${resource}Queue`;
  }
}

/**
 * Lists the actions that infra/grants.ts does not allow, as `function action target`. It needs no synthesized template,
 * so it is fast enough to run after every handler test.
 */
export function listUngrantedActions(recordedActions: RecordedAction[]): string[] {
  const ungranted = recordedActions.filter((entry) => !grants[entry.from][getTarget(entry)]?.includes(entry.action));
  return [...new Set(ungranted.map((entry) => `${entry.from} ${entry.action} ${getTarget(entry)}`))];
}
