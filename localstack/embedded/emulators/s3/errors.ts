import { ServiceError } from '../errors.ts';

const ERRORS = {
  AccessDenied: [403, 'Access Denied'],
  AccessForbidden: [403, 'CORSResponse: This CORS request is not allowed.'],
  AuthorizationHeaderMalformed: [400, 'The signature is malformed or is for another region.'],
  AuthorizationQueryParametersError: [400, 'The signature is malformed or is for another region.'],
  BadDigest: [400, 'The checksum does not match the bytes received.'],
  BucketAlreadyOwnedByYou: [409, 'The bucket exists.'],
  BucketNotEmpty: [409, 'The bucket is not empty.'],
  EntityTooLarge: [400, 'The request body exceeds 5 GiB.'],
  EntityTooSmall: [400, 'Every part except the last must be at least 5 MiB.'],
  IncompleteBody: [400, 'The body is shorter or longer than its declared length.'],
  InvalidAccessKeyId: [403, 'The access key is not known.'],
  InvalidArgument: [400, 'An argument is not valid.'],
  InvalidBucketName: [400, 'The bucket name is not valid.'],
  InvalidPart: [400, 'A listed part was not uploaded, or has another ETag or checksum.'],
  InvalidPartOrder: [400, 'The parts are not in order.'],
  InvalidRange: [416, 'The range starts past the end of the object.'],
  InvalidRequest: [400, 'The request is not valid.'],
  MalformedTrailerError: [400, 'A declared trailer is missing.'],
  MalformedXML: [400, 'The XML does not match the schema.'],
  MissingContentLength: [411, 'Content-Length is required.'],
  NoSuchBucket: [404, 'The bucket does not exist.'],
  NoSuchKey: [404, 'The key does not exist.'],
  NoSuchUpload: [404, 'The upload does not exist. It may have been completed or aborted.'],
  PreconditionFailed: [412, 'A precondition did not hold.'],
  ServiceUnavailable: [503, 'The service is unavailable.'],
  SignatureDoesNotMatch: [403, 'The signature does not match the request.'],
  XAmzContentSHA256Mismatch: [400, 'x-amz-content-sha256 does not match the bytes received.'],
} as const;

export function createS3Error(code: keyof typeof ERRORS, message: string = ERRORS[code][1]): ServiceError {
  return new ServiceError(ERRORS[code][0], code, message);
}
