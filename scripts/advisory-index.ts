// A step of the build. See src/catalog/advisory-index.ts.
import { writeFileSync } from 'node:fs';
import { type BundledFile, INDEX_FILE, indexAdvisoryFiles } from '../src/catalog/advisory-index.ts';
import { listBundled, packagePath, readBundled } from '../src/package-root.io.ts';

const files = listBundled('config/advisories').map((path): [string, BundledFile] => [path, readBundled(path)]);
writeFileSync(packagePath(INDEX_FILE), JSON.stringify(indexAdvisoryFiles(new Map(files))));
