// A step of the build. See src/catalog/advisory-index.ts.
import { readFileSync, writeFileSync } from 'node:fs';
import { INDEX_FILE, indexAdvisoryFiles } from '../src/catalog/advisory-index.ts';
import { listBundled, packagePath } from '../src/package-root.io.ts';

const texts = new Map(listBundled('config/advisories').map((path) => [path, readFileSync(packagePath(path), 'utf8')]));
writeFileSync(packagePath(INDEX_FILE), JSON.stringify(indexAdvisoryFiles(texts)));
