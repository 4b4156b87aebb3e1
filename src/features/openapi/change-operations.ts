import {
  feedQuery,
  feedViewSchema,
  subscriptionBody,
  subscriptionViewSchema,
} from '../subscriptions/schemas.js';
import { listOf, requestStatusSchema } from './answers.js';
import type { Operation } from './operation.js';

const SUBSCRIPTION = '/api/subscriptions/{id}';
const written = { 200: subscriptionViewSchema, 202: requestStatusSchema };

export const changeOperations: readonly Operation[] = [
  {
    id: 'readFeed',
    route: 'GET /api/feed',
    summary: 'Read changes from a cursor',
    query: feedQuery,
    answers: { 200: feedViewSchema },
  },
  {
    id: 'listSubscriptions',
    route: 'GET /api/subscriptions',
    summary: 'List the subscriptions',
    answers: { 200: listOf(subscriptionViewSchema) },
  },
  {
    id: 'getSubscription',
    route: `GET ${SUBSCRIPTION}`,
    summary: 'Get a subscription',
    answers: { 200: subscriptionViewSchema },
  },
  {
    id: 'setSubscription',
    route: `PUT ${SUBSCRIPTION}`,
    summary: 'Make a subscription, or change one and keep its place',
    body: subscriptionBody,
    answers: { ...written, 201: subscriptionViewSchema },
  },
  {
    id: 'deleteSubscription',
    route: `DELETE ${SUBSCRIPTION}`,
    summary: 'End a subscription',
    answers: written,
  },
  {
    id: 'pauseSubscription',
    route: `POST ${SUBSCRIPTION}/pause`,
    summary: 'Stop deliveries',
    answers: written,
  },
  {
    id: 'resumeSubscription',
    route: `POST ${SUBSCRIPTION}/resume`,
    summary: 'Deliver again, or retry now',
    answers: written,
  },
];
