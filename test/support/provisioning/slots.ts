import { expect } from 'vitest';
import { bodyOf } from '../ironic-api/api.js';
import { eventually, type Service } from '../service.js';

type Reader = Pick<Service, 'get'>;

/** Who holds the fleet limit's slots for one kind of operation, and who waits. */
export const slots = async (service: Reader, kind: string) =>
  bodyOf(await service.get(`/api/machines/ironic-slots/instances/${kind}`)).data;

export const allFree = (service: Reader, kind: string) =>
  eventually(async () => expect(await slots(service, kind)).toMatchObject({ running: [], queue: [] }));
