import { Size, Stack } from 'aws-cdk-lib';
import {
  EndpointType,
  type IResource,
  LambdaIntegration,
  ResponseType,
  RestApi,
  SecurityPolicy,
} from 'aws-cdk-lib/aws-apigateway';
import { ARecord, RecordTarget } from 'aws-cdk-lib/aws-route53';
import { ApiGateway } from 'aws-cdk-lib/aws-route53-targets';
import type { Construct } from 'constructs';
import { CONFIRM_ROUTE } from '../contract/topology.ts';
import type { Functions } from './functions.ts';
import { acknowledgeNagRules } from './nag-rules.ts';
import type { Domain, TollgateProps } from './props.ts';

/**
 * Created before the buckets, whose CORS rules reference it. Only its methods reference the functions, so there is no
 * cycle.
 */
export function createGateway(scope: Construct, deployment: string, { throttle, domain }: TollgateProps): RestApi {
  const api = new RestApi(scope, 'Api', {
    // API Gateway's metrics use this name as their dimension, so it must be unique per deployment.
    restApiName: deployment,
    description: 'Tollgate',
    endpointTypes: [EndpointType.REGIONAL],
    cloudWatchRole: false,
    minCompressionSize: Size.kibibytes(1),
    deployOptions: {
      throttlingRateLimit: throttle?.requestsPerSecond ?? 500,
      throttlingBurstLimit: throttle?.burst ?? 1000,
    },
  });
  // Gateway responses contain no data, and without CORS a page cannot distinguish a 429 from a network error.
  const responseHeaders = { 'Access-Control-Allow-Origin': "'*'" };
  api.addGatewayResponse('ClientErrors', { type: ResponseType.DEFAULT_4XX, responseHeaders });
  api.addGatewayResponse('ServerErrors', { type: ResponseType.DEFAULT_5XX, responseHeaders });
  if (domain) addDomain(api, domain);
  acknowledgeNagRules(api, 'APIG1', 'APIG2', 'APIG3', 'APIG4', 'APIG6', 'COG4');
  return api;
}

function addDomain(api: RestApi, { domainName, certificate, hostedZone }: Domain): void {
  api.addDomainName('Domain', { domainName, certificate, securityPolicy: SecurityPolicy.TLS_1_2 });
  if (!hostedZone) return;
  const target = RecordTarget.fromAlias(new ApiGateway(api));
  new ARecord(api, 'Record', { zone: hostedZone, recordName: `${domainName}.`, target });
}

export function getConsoleOrigins(api: RestApi, domain?: Domain): string[] {
  const { region, urlSuffix } = Stack.of(api);
  const hosts = [`${api.restApiId}.execute-api.${region}.${urlSuffix}`, ...(domain ? [domain.domainName] : [])];
  return hosts.map((host) => `https://${host}`);
}

/**
 * A named resource shadows the `{proxy+}` above it, so each segment of the confirm path gets its own catch-all. The
 * parent of `{id}` gets none: a resource allows only one variable child.
 */
export function addRoutes(api: RestApi, functions: Functions): void {
  const apiIntegration = new LambdaIntegration(functions.api, { scopePermissionToMethod: false });
  const addCatchAll = (resource: IResource, nextSegment = ''): void => {
    resource.addMethod('ANY', apiIntegration);
    if (!nextSegment.startsWith('{')) resource.addResource('{proxy+}').addMethod('ANY', apiIntegration);
  };
  let resource = api.root;
  for (const segment of CONFIRM_ROUTE.resource.split('/').slice(1)) {
    addCatchAll(resource, segment);
    resource = resource.addResource(segment);
  }
  addCatchAll(resource);
  resource.addMethod(CONFIRM_ROUTE.method, new LambdaIntegration(functions.confirm, { allowTestInvoke: false }));
}
