import type { Template } from 'aws-cdk-lib/assertions';
import { findFunctionName, listProperties } from './template.ts';

export function readGatewayRoutes(template: Template) {
  const resources = Object.entries(template.findResources('AWS::ApiGateway::Resource'));
  const listChildren = (id) => resources.filter(([, { Properties }]) => Properties.ParentId.Ref === id);

  /** The strictest model of REST API routing: a named child wins, with no backtracking to a catch-all. */
  function resolveFunction(method, path) {
    let id: string | undefined;
    for (const segment of path.split('/').filter(Boolean)) {
      const parts = new Map(listChildren(id).map(([child, { Properties }]) => [Properties.PathPart, child]));
      id = parts.get(segment) ?? parts.get('{id}') ?? parts.get('{proxy+}');
      if (!id) return undefined;
      if (id === parts.get('{proxy+}')) break;
    }
    const methods = listProperties(template, 'AWS::ApiGateway::Method').filter(
      ({ ResourceId }) => ResourceId.Ref === id,
    );
    const matchingMethod = [method, 'ANY'].flatMap((verb) =>
      methods.filter(({ HttpMethod }) => HttpMethod === verb),
    )[0];
    return findFunctionName(matchingMethod?.Integration.Uri);
  }

  return { resources, listChildren, resolveFunction };
}
