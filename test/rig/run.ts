// npm run test:microsoft [-- files and vitest flags]
import { buildRig, runOrExit } from './build.js';

runOrExit('npm', ['run', '--silent', 'build']);
buildRig();
runOrExit('npx', ['vitest', 'run', '--project', 'microsoft', ...process.argv.slice(2)], {
  STATEHOUSE_TEST_ENGINE: 'microsoft',
});
