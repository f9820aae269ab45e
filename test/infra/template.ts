import type { Template } from 'aws-cdk-lib/assertions';

export const listProperties = (template: Template, type: string) =>
  Object.values(template.findResources(type)).map((resource) => resource.Properties);

/** The properties of the one resource of a type whose logical id contains `name`. */
export function findNamedResource(template: Template, type: string, name: string) {
  const found = Object.entries(template.findResources(type)).filter(([id]) => id.includes(name));
  if (found.length !== 1) throw new Error(`${found.length} resources of type ${type} match ${name}.`);
  return found[0][1].Properties;
}

export const findFunction = (template: Template, name: string) =>
  findNamedResource(template, 'AWS::Lambda::Function', `Functions${name}Function`);

/** A role's policy as lines of `action resource`, each resource as JSON. */
export function listAllowedActions(template: Template, role: string): string[] {
  return findNamedResource(template, 'AWS::IAM::Policy', role).PolicyDocument.Statement.flatMap(
    ({ Action, Resource }) =>
      [Action].flat().flatMap((action) => [Resource].flat().map((arn) => `${action} ${JSON.stringify(arn)}`)),
  );
}

/** The name of the function that some part of a template refers to. */
export const findFunctionName = (part: unknown) => /Functions(\w+?)Function/.exec(JSON.stringify(part) ?? '')?.[1];
