export { EmulatedAgent, type EmulatedAgentOptions } from './agent.js';
export type { EmulatedStep } from './commands.js';
export { EmulatedInstaller } from './installer.js';
export { readBootMedia } from './media.js';
