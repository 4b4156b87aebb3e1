import type { Document } from './documents.js';

export interface Answer {
  status: number;
  headers?: Record<string, string>;
  body?: Document;
}

export const NO_CONTENT: Answer = { status: 204 };

export function failure(status: number, id: string, message: string, ...MessageArgs: string[]): Answer {
  const details = [{ MessageId: `Base.1.12.${id}`, Message: message, MessageArgs }];
  const error = {
    code: 'Base.1.12.GeneralError',
    message: 'See ExtendedInfo.',
    '@Message.ExtendedInfo': details,
  };
  return { status, body: { error } };
}

export const notFound = (path: string): Answer =>
  failure(404, 'ResourceMissingAtURI', `Nothing is at ${path}.`);
