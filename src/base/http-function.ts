/** Azure tries routes in the order of their functions' names. Ours takes every path, so it has to come last. */
export const HTTP_FUNCTION = 'zz-statehouse';

/** The Functions host keeps these paths for itself. */
export const HOSTS_OWN_PATHS = /^\/?(admin|runtime)(\/|$)/i;
