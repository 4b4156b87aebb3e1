// The last step of `npm run build`: copies the dashboard's files that need no compiling into dist/, and removes
// what no longer has a source. dist/ is not simply emptied first, because a service may be running from it.
import { cpSync, existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const pathsIn = (folder: string): string[] =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' });

for (const path of pathsIn('dist')) {
  const source = path.replace(/\.(js|d\.ts)$/, '.ts');
  if (!existsSync(join(ROOT, source))) rmSync(join(ROOT, 'dist', path), { recursive: true, force: true });
}
for (const path of pathsIn('src').filter((each) => /\.(css|html|svg)$/.test(each)))
  cpSync(join(ROOT, 'src', path), join(ROOT, 'dist/src', path));
