import type { AwsCall, Harness } from '../support/harness.ts';
import { listRequiredActions, type RequiredAction } from './actions.ts';

/** Identifies the resource by its environment variable, which the template also sets. */
export type RecordedAction = Omit<RequiredAction, 'name'> & { from: string; variable: string; operation: string };

/** A presigned URL uses its signer's permissions. Upload URLs are recognized by their signed Content-Length. */
function listPresignedCalls(response: { body?: string } | undefined): Pick<AwsCall, 'operation' | 'input'>[] {
  return (response?.body?.match(/http[^"]+X-Amz-Signature[^"]+/g) ?? []).map((text) => {
    const { pathname, searchParams } = new URL(text);
    const [, Bucket, Key] = /^\/([^/]+)\/(.+)$/.exec(pathname);
    const upload = searchParams.has('uploadId') ? 'UploadPart' : 'PutObject';
    const operation = searchParams.get('X-Amz-SignedHeaders').includes('content-length') ? upload : 'GetObject';
    return { operation, input: { Bucket, Key, VersionId: searchParams.get('versionId') } };
  });
}

/** Records the IAM actions of every AWS call, including calls that a later interceptor rejects. */
export function recordActions(harness: Harness): RecordedAction[] {
  const recordedActions: RecordedAction[] = [];
  const findVariable = (name: string) => Object.keys(harness.env).find((key) => harness.env[key] === name) ?? name;
  function addCall(call: AwsCall, operation = call.operation) {
    for (const { name, ...requiredAction } of listRequiredActions(call)) {
      recordedActions.push({ ...requiredAction, from: call.from, variable: findVariable(name), operation });
    }
  }

  harness.intercept((call, send) => {
    addCall(call);
    return send();
  });
  for (const [from, handler] of Object.entries(harness.handlers)) {
    harness.handlers[from] = async (...args) => {
      const response = await handler(...args);
      for (const call of listPresignedCalls(response)) addCall({ ...call, from }, `presigned ${call.operation}`);
      return response;
    };
  }
  return recordedActions;
}
