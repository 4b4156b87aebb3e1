import { type Command, Option } from 'commander';
import { CliError, EXIT, print, readTextFile, table } from '../../../../kit/cli/index.js';
import type { BmcReport } from '../../redfish/index.js';
import { registerEmulate } from './bmc-emulate.js';

interface CheckOptions {
  user?: string;
  passwordStdin?: boolean;
  encoding: string;
  ca?: string;
  insecure?: boolean;
  systemId?: string;
  authType?: string;
  cdBootTarget?: string;
  image?: string;
  timeout?: string;
  json?: boolean;
}

const VERDICTS: Record<BmcReport['deploy'], string> = {
  ready: 'This BMC offers everything that a virtual-media deploy needs.',
  blocked: 'A virtual-media deploy would not work.',
  unknown: 'The BMC could not be checked.',
};

/** The client names driver_info keys; here the same settings are flags. */
const FLAGS: Record<string, string> = {
  'redfish_verify_ca to its CA certificate, or to false': '--ca to its CA certificate, or use --insecure',
  'true, false, a CA file': 'a CA file',
  redfish_verify_ca: '--ca',
  redfish_address: 'the URL',
  redfish_username: '--user',
  redfish_password: 'STATEHOUSE_BMC_PASSWORD',
  redfish_system_id: '--system-id',
  redfish_auth_type: '--auth-type',
  redfish_cd_boot_target: '--cd-boot-target',
  redfish_request_timeout: '--timeout',
  'Invalid driver_info': 'Invalid options',
};

const HELP = `
The password comes from STATEHOUSE_BMC_PASSWORD or --password-stdin, never from the command line.

Exit codes: 0 a deploy should work, 2 a bad value, 4 a deploy would not work,
5 the login was refused, 6 the BMC could not be reached or trusted.

Example:
  statehouse bmc check 10.0.0.15 --user root --password-stdin --ca bmc-ca.pem < password.txt`;

export function register(program: Command): void {
  const bmc = program.command('bmc').description("look at a server's Redfish BMC, or emulate some");
  bmc
    .command('check')
    .description('report what a BMC offers and whether a deploy would work; changes nothing')
    .argument('<url>', "the BMC's address; https:// is assumed")
    .addOption(new Option('-u, --user <name>', 'the BMC account').env('STATEHOUSE_BMC_USER'))
    .option('--password-stdin', 'read the password from standard input')
    .option('--encoding <name>', 'of that input, if it has no byte order mark', 'utf-8')
    .option('--ca <path>', 'a CA certificate, or a folder of them, to trust')
    .addOption(new Option('-k, --insecure', "do not verify the BMC's certificate").conflicts('ca'))
    .option('--system-id <id>', 'which system, if the BMC has several')
    .option('--auth-type <type>', 'auto, basic or session')
    .option('--cd-boot-target <target>', 'the boot target for virtual media, in place of the vendor rule')
    .option('--image <url>', 'also look for known problems with this image URL')
    .option('--timeout <seconds>', 'how long to wait for each answer (default: 30)')
    .option('--json', 'print the report as JSON')
    .addHelpText('after', HELP)
    .action(check);
  registerEmulate(bmc);
}

async function check(url: string, options: CheckOptions): Promise<void> {
  const { BmcError, checkBmc } = await import('../../redfish/index.js');
  const { createOutbound } = await import('../../../../kit/index.js');
  const driverInfo = {
    redfish_address: url,
    redfish_username: options.user,
    redfish_password: await readPassword(options),
    redfish_verify_ca: options.insecure ? false : options.ca,
    redfish_system_id: options.systemId,
    redfish_auth_type: options.authType,
    redfish_cd_boot_target: options.cdBootTarget,
    redfish_request_timeout: options.timeout,
  };
  const outbound = createOutbound({ localUse: true, allowList: process.env.STATEHOUSE_ALLOWED_ADDRESSES });
  const report = await checkBmc({ outbound, driverInfo }, options.image).catch((error: unknown) => {
    throw error instanceof BmcError ? new CliError(withFlags(error.message), EXIT.invalid) : error;
  });
  for (const finding of report.findings) finding.detail = withFlags(finding.detail);
  print(options, report, () => render(report));
  process.exitCode = exitCodeOf(report);
}

async function readPassword({ user, passwordStdin, encoding }: CheckOptions): Promise<string | undefined> {
  if (passwordStdin && !user) throw new CliError('--password-stdin needs --user', EXIT.invalid);
  if (!passwordStdin && encoding !== 'utf-8')
    throw new CliError('--encoding goes with --password-stdin', EXIT.invalid);
  const password = passwordStdin
    ? (await readTextFile('-', { encoding, maxBytes: 4096 })).split('\n').find(Boolean)
    : process.env.STATEHOUSE_BMC_PASSWORD;
  if (password || !user) return password;
  // Trying an empty password would count towards a lockout.
  throw new CliError('No password: set STATEHOUSE_BMC_PASSWORD or use --password-stdin', EXIT.invalid);
}

function exitCodeOf({ deploy, findings }: BmcReport): number {
  if (deploy !== 'unknown') return deploy === 'ready' ? 0 : EXIT.refused;
  return findings.some(({ cause }) => cause === 'credentials') ? EXIT.unauthorized : EXIT.unavailable;
}

function withFlags(message: string): string {
  return Object.entries(FLAGS).reduce((text, [key, flag]) => text.replaceAll(key, flag), message);
}

function render({ findings, deploy }: BmcReport): string {
  const rows = findings.map(({ name, status, detail }) => [name, status, detail]);
  return `${table(['check', 'result', 'detail'], rows)}\n\n${VERDICTS[deploy]}`;
}
