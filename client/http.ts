/** Slightly longer than API Gateway's 29 s integration timeout. */
export const DEFAULT_STALL_MS = 35_000;

export interface HttpRequest<Body> {
  method: string;
  url: string;
  headers: Record<string, string>;
  body: Body;
  /** Idle timeout: the request fails after this long with no byte transferred. */
  stallMs: number;
  signal?: AbortSignal;
}

export interface HttpResponse {
  status: number;
  text: string;
  retryAfter?: string | null;
}

/** Resolves for every status. Rejects with a `network` or `stalled` error, or with the signal's reason. */
export type SendText = (request: HttpRequest<string | undefined>) => Promise<HttpResponse>;

export const isSuccess = ({ status }: HttpResponse): boolean => status >= 200 && status < 300;

export const parseRetryAfterMs = (response: HttpResponse): number | undefined =>
  Number(response.retryAfter) * 1000 || undefined;
