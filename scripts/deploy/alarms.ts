import { paginateListSubscriptionsByTopic, SNSClient } from '@aws-sdk/client-sns';

async function listSubscriptionArns(topicArn: string): Promise<(string | undefined)[]> {
  const client = new SNSClient({ region: topicArn.split(':')[3] });
  const pages = await Array.fromAsync(paginateListSubscriptionsByTopic({ client }, { TopicArn: topicArn }));
  return pages.flatMap(({ Subscriptions = [] }) => Subscriptions.map(({ SubscriptionArn }) => SubscriptionArn));
}

/** Returns a warning unless the topic has a confirmed subscription. It never throws, as the stack is deployed. */
export async function checkAlarmSubscriptions(topicArn: string): Promise<string | undefined> {
  try {
    const arns = await listSubscriptionArns(topicArn);
    // An unconfirmed subscription has `PendingConfirmation` in place of its ARN.
    if (arns.some((arn) => arn?.startsWith('arn:'))) return undefined;
    return arns.includes('PendingConfirmation')
      ? `Alarms notify nobody yet: the subscription to ${topicArn} is pending. Open the link in the e-mail from SNS.`
      : `Alarms notify nobody: ${topicArn} has no subscription. Subscribe to it, or deploy with -c alarmEmail=ADDRESS.`;
  } catch (error) {
    return `Could not check that anybody is subscribed to the alarms at ${topicArn}: ${(error as Error).message}`;
  }
}
