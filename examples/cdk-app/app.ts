import { join } from 'node:path';
import { App, CfnOutput, Duration, RemovalPolicy, Stack, Validations } from 'aws-cdk-lib';
import { FeaturePlan, Mfa, UserPool } from 'aws-cdk-lib/aws-cognito';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Runtime } from 'aws-cdk-lib/aws-lambda';
import { NodejsFunction } from 'aws-cdk-lib/aws-lambda-nodejs';
import { LogGroup } from 'aws-cdk-lib/aws-logs';
import { AwsSolutionsChecks } from 'cdk-nag';
import { Tollgate } from 'tollgate-uploads/cdk';

const app = new App();
const stack = new Stack(app, 'WordCount');
const removalPolicy = app.node.tryGetContext('stage') === 'preview' ? RemovalPolicy.DESTROY : RemovalPolicy.RETAIN;

const users = new UserPool(stack, 'Users', {
  signInAliases: { email: true },
  passwordPolicy: { minLength: 12, requireDigits: true, requireSymbols: true, requireUppercase: true },
  mfa: Mfa.REQUIRED,
  mfaSecondFactor: { otp: true, sms: false },
  featurePlan: FeaturePlan.PLUS,
  removalPolicy,
});
const webClient = users.addClient('Web', { authFlows: { userSrp: true }, disableOAuth: true });

const tollgate = new Tollgate(stack, 'Uploads', {
  settings: {
    kinds: { text: { price: 1, pricePerUnit: 1, unit: 'word', inspect: true, maxBytes: 10_000_000 } },
    jwt: { issuer: users.userPoolProviderUrl, audience: webClient.userPoolClientId },
    corsOrigins: ['https://app.example.com'],
    signupCredits: 1000,
  },
  alarmEmail: app.node.tryGetContext('alarmEmail'),
  removalPolicy,
});

const logGroup = new LogGroup(stack, 'WorkerLogs', { removalPolicy });
const role = new Role(stack, 'WorkerRole', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
logGroup.grantWrite(role);
const worker = new NodejsFunction(stack, 'Worker', {
  entry: join(import.meta.dirname, 'worker.ts'),
  runtime: Runtime.NODEJS_26_X,
  timeout: Duration.minutes(15),
  memorySize: 512,
  logGroup,
  role,
});
tollgate.addWorker(worker, { maxConcurrency: 10 });

new CfnOutput(stack, 'Url', { value: tollgate.url });
new CfnOutput(stack, 'AdminKeySecretArn', { value: tollgate.adminKeySecret.secretArn });
new CfnOutput(stack, 'UserPoolId', { value: users.userPoolId });
new CfnOutput(stack, 'UserPoolClientId', { value: webClient.userPoolClientId });

Validations.of(role).acknowledge({ id: 'AwsSolutions-IAM5', reason: "The worker reads any order's files." });
Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
