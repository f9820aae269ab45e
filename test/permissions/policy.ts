import type { Template } from 'aws-cdk-lib/assertions';
import { functions } from '../../contract/topology.ts';
import { findFunction, findFunctionName, listProperties } from '../infra/synthesize.ts';
import type { RecordedAction } from './recording.ts';

interface Permission {
  action: string;
  resource: string;
}

/** Resolves CloudFormation intrinsic functions to text. An ARN becomes `LogicalId.Arn`. */
export function resolveIntrinsics(value): string {
  if (typeof value === 'string') return value;
  if (value['Fn::Join']) return value['Fn::Join'][1].map(resolveIntrinsics).join(value['Fn::Join'][0]);
  return value.Ref ?? value['Fn::GetAtt'].join('.');
}

function matchesWildcard(pattern: string, text: string): boolean {
  const source = pattern
    .replace(/[^\w*?]/g, '\\$&')
    .replaceAll('*', '.*')
    .replaceAll('?', '.');
  return new RegExp(`^${source}$`).test(text);
}

const allowsPermission = (grant: Permission, required: Permission) =>
  matchesWildcard(grant.action, required.action) && matchesWildcard(grant.resource, required.resource);

function listGrants(template: Template, name: string): Permission[] {
  const [roleId] = findFunction(template, name).Role['Fn::GetAtt'];
  const { ManagedPolicyArns, Policies, PermissionsBoundary } = template.toJSON().Resources[roleId].Properties;
  if (ManagedPolicyArns || Policies || PermissionsBoundary)
    throw new Error(
      `${roleId} has ManagedPolicyArns, Policies or PermissionsBoundary, which this audit does not evaluate.`,
    );
  return ['AWS::IAM::Policy', 'AWS::IAM::ManagedPolicy']
    .flatMap((type) => listProperties(template, type))
    .filter(({ Roles = [] }) => Roles.some(({ Ref }) => Ref === roleId))
    .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
    .flatMap(({ Effect, Action, Resource, ...rest }) => {
      if (Effect !== 'Allow' || Object.keys(rest).length > 0)
        throw new Error(`${roleId} has a statement with fields other than Effect: Allow, Action and Resource.`);
      return [Action]
        .flat()
        .flatMap((action) => [Resource].flat().map((arn) => ({ action, resource: resolveIntrinsics(arn) })));
    });
}

/**
 * The permissions that the Lambda service uses with the role: logging, polling queues and the on-failure destination.
 */
function listLambdaServicePermissions(template: Template, name: string): Permission[] {
  const listAttached = (type: string) =>
    listProperties(template, type).filter(({ FunctionName }) => findFunctionName(FunctionName) === name);
  const toPermissions = (resources: unknown[], ...actions: string[]) =>
    resources
      .filter(Boolean)
      .flatMap((resource) => actions.map((action) => ({ action, resource: resolveIntrinsics(resource) })));
  const eventSources = listAttached('AWS::Lambda::EventSourceMapping').map(({ EventSourceArn }) => EventSourceArn);
  const failureDestinations = listAttached('AWS::Lambda::EventInvokeConfig').map(
    (entry) => entry.DestinationConfig?.OnFailure.Destination,
  );
  return [
    ...toPermissions(
      [`${findFunction(template, name).LoggingConfig.LogGroup.Ref}.Arn`],
      'logs:CreateLogStream',
      'logs:PutLogEvents',
    ),
    ...toPermissions(eventSources, 'sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes'),
    ...toPermissions(failureDestinations, 'sqs:SendMessage'),
  ];
}

function listRequiredPermissions(template: Template, name: string, recordedActions: RecordedAction[]): Permission[] {
  const { Variables } = findFunction(template, name).Environment;
  return recordedActions
    .filter(({ from }) => from === name)
    .map(({ action, variable, suffix = '' }) => {
      const id = resolveIntrinsics(Variables[variable] ?? variable);
      // A reference to a secret is its ARN already.
      return { action, resource: action.startsWith('secretsmanager:') ? id : `${id}.Arn${suffix}` };
    });
}

/** Compares the recorded actions with the roles. Each finding has the form `function action resource`. */
export function auditRoles(
  template: Template,
  recordedActions: RecordedAction[],
): { ungranted: string[]; unused: string[] } {
  const findings = { ungranted: new Set<string>(), unused: new Set<string>() };
  for (const name of Object.keys(functions)) {
    const grants = listGrants(template, name);
    const formatFinding = ({ action, resource }: Permission) => `${name} ${action} ${resource}`;
    const allPermissions = [
      ...listRequiredPermissions(template, name, recordedActions),
      ...listLambdaServicePermissions(template, name),
    ];
    const requiredPermissions = [
      ...new Map(allPermissions.map((required) => [formatFinding(required), required])).values(),
    ];
    for (const required of requiredPermissions)
      if (!grants.some((grant) => allowsPermission(grant, required))) findings.ungranted.add(formatFinding(required));
    for (const grant of grants) {
      // A wildcard always grants more than was recorded.
      const isUsed =
        !/[*?]/.test(grant.action) &&
        grant.resource !== '*' &&
        requiredPermissions.some((required) => allowsPermission(grant, required));
      if (!isUsed) findings.unused.add(formatFinding(grant));
    }
  }
  return { ungranted: [...findings.ungranted], unused: [...findings.unused] };
}
