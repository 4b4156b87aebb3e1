export type { EmulatedBmc, EmulatedBmcOptions, Fault, Gate } from './bmc.js';
export { type Certificate, createCertificate } from './certificate.js';
export { type Emulator, type EmulatorOptions, startEmulator } from './listener.js';
export { QUIRKS, type Quirk } from './quirks.js';
export type { BmcRequest, Boot, RequestKind, RequestMatch } from './types.js';
