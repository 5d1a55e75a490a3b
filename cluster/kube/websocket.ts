// A WebSocket that only listens, opened on the same pool as any other call so that it has the same trust and proxy.
import { randomBytes } from 'node:crypto';
import { addAbortSignal, PassThrough, Readable, type Duplex } from 'node:stream';
import type { Dispatcher } from 'undici';
import { Receiver } from 'ws';

/** What an ordinary response and an accepted WebSocket have in common. The body of the second is its messages. */
export interface Answer {
  statusCode: number;
  headers: Record<string, string | string[] | undefined>;
  body: Readable;
}

const LONGEST_MESSAGE = 2 ** 24;

export function openWebSocket(
  dispatcher: Dispatcher,
  { origin, pathname, search }: URL,
  protocols: string,
  headers: Answer['headers'],
  signal: AbortSignal,
): Promise<Answer> {
  const handshake = {
    'sec-websocket-key': randomBytes(16).toString('base64'),
    'sec-websocket-version': '13',
    'sec-websocket-protocol': protocols,
  };
  const refusal = new PassThrough().on('error', () => undefined);
  return new Promise((resolve, reject) => {
    dispatcher.dispatch(
      { origin, path: pathname + search, method: 'GET', upgrade: 'websocket', headers: { ...headers, ...handshake } },
      {
        onRequestStart(controller) {
          const abort = (): void => controller.abort(signal.reason as Error);
          if (signal.aborted) abort();
          else signal.addEventListener('abort', abort);
        },
        onRequestUpgrade: (_, statusCode, headers, socket) =>
          resolve({ statusCode, headers, body: messagesOf(addAbortSignal(signal, socket)) }),
        onResponseStart: (_, statusCode, headers) => resolve({ statusCode, headers, body: refusal }),
        onResponseData: (_, chunk) => void refusal.write(chunk),
        onResponseEnd: () => void refusal.end(),
        onResponseError: (_, error) => (refusal.destroy(error), reject(error)),
      },
    );
  });
}

function messagesOf(socket: Duplex): Readable {
  const messages = new Readable({ objectMode: true, read: () => undefined }).on('close', () => socket.destroy());
  const fail = (error: Error): void => void messages.destroy(error);
  const end = (): void => void messages.push(null);
  socket
    .on('error', fail)
    .pipe(new Receiver({ maxPayload: LONGEST_MESSAGE }))
    .on('message', (message: Buffer) => messages.push(message))
    .on('conclude', end)
    .on('finish', end)
    .on('error', fail);
  return messages.on('error', () => undefined);
}
