/** An error response, with the status and code that AWS returns. */
export class ServiceError extends Error {
  readonly status: number;
  readonly code: string;
  readonly fields: object;

  constructor(status: number, code: string, message: string, fields: object = {}) {
    super(message);
    this.status = status;
    this.code = code;
    this.fields = fields;
  }
}

export function createNotImplementedError(feature: string): ServiceError {
  return new ServiceError(501, 'NotImplemented', `The emulator does not implement ${feature}.`);
}

export function toServiceError(error: unknown): ServiceError {
  return error instanceof ServiceError ? error : new ServiceError(500, 'InternalError', String(error));
}
