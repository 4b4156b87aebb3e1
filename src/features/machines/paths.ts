export const MACHINE = '/api/machines/:machine';
export const INSTANCES = `${MACHINE}/instances`;
export const INSTANCE = `${INSTANCES}/:id`;
