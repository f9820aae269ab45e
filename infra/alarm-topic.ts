import { Stack } from 'aws-cdk-lib';
import type { Alarm } from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { type ITopic, Subscription, SubscriptionProtocol, Topic } from 'aws-cdk-lib/aws-sns';
import type { Construct } from 'constructs';
import type { TollgateProps } from './props.ts';

/** Makes every alarm notify `alarmTopic` or a new topic, and returns that topic. */
export function connectAlarmTopic(
  scope: Construct,
  alarms: Alarm[],
  { alarmTopic, alarmEmail }: TollgateProps,
): ITopic {
  // Unencrypted, because CloudWatch cannot use the AWS-managed key. A notification holds no customer data.
  const topic = alarmTopic ?? new Topic(scope, 'AlarmTopic', { displayName: 'Tollgate alarms', enforceSSL: true });
  // An explicit topic policy, such as the one from `enforceSSL`, replaces the default policy that allows CloudWatch.
  topic.addToResourcePolicy(
    new PolicyStatement({
      principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
      actions: ['sns:Publish'],
      resources: [topic.topicArn],
      conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(scope).account } },
    }),
  );
  for (const alarm of alarms) {
    alarm.addAlarmAction(new SnsAction(topic));
    alarm.addOkAction(new SnsAction(topic));
  }
  if (alarmEmail !== undefined)
    new Subscription(scope, 'AlarmEmail', { topic, protocol: SubscriptionProtocol.EMAIL, endpoint: alarmEmail });
  return topic;
}
