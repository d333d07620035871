// Rebuilds test/fixtures/github from GitHub's published descriptions, which are too large to depend on:
//   npm install --prefix DIR @octokit/openapi@24.0.0 @octokit/openapi-webhooks@12.1.0 @octokit/graphql-schema@16.0.0
//   node scripts/extract-github-openapi.mjs DIR/node_modules/@octokit
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Kind, parse, print, stripIgnoredCharacters, visit } from 'graphql';
import { parse as parseYaml } from 'yaml';
import { ROOT } from './prepare.mjs';

const OPERATIONS = Object.entries({
  actions: 'download-artifact list-repo-workflows list-workflow-run-artifacts list-workflow-runs-for-repo',
  apps: `create-from-manifest create-installation-access-token get-authenticated get-installation
    list-installation-repos-for-authenticated-user list-installations list-installations-for-authenticated-user
    list-repos-accessible-to-installation get-repo-installation get-webhook-config-for-app
    update-webhook-config-for-app list-webhook-deliveries`,
  checks: 'create list-for-ref update',
  git: 'create-commit create-ref create-tree delete-ref get-commit get-ref update-ref',
  issues: 'add-assignees add-labels create create-comment get list-comments list-for-repo update update-comment',
  pulls: 'create get list list-files list-reviews merge request-reviewers update',
  repos: `compare-commits get get-branch-rules get-collaborator-permission-level get-combined-status-for-ref get-content
    get-repo-ruleset list-activities`,
  users: 'get-authenticated get-by-username',
}).flatMap(([area, names]) => names.split(/\s+/).map((name) => `${area}/${name}`));

/** Every App gets the first two. */
const EVENTS = [
  'installation',
  'installation_repositories',
  ...parseYaml(readFileSync(join(ROOT, 'app.yml'), 'utf8')).default_events,
];

/** The types that our queries pass through, and the enums that REST describes only in prose. */
const GRAPHQL_TYPES = `Query Repository IssueOrPullRequest Issue PullRequest Comment Actor Bot User
  PullRequestTimelineItemsConnection PullRequestTimelineItems RemovedFromMergeQueueEvent HeadRefForcePushedEvent
  MergeQueue Ref RefUpdateRule Mutation UpdateRefsPayload EnqueuePullRequestPayload DequeuePullRequestPayload
  CheckConclusionState CheckStatusState DefaultRepositoryPermissionField MergeStateStatus PullRequestReviewState
  StatusState`.split(/\s+/);

const PROSE = new Set(['description', 'example', 'examples', 'title', 'summary', 'deprecated', 'discriminator']);

const source = process.argv[2];
if (!source) throw new Error('Give the directory that holds the three @octokit packages.');
/** @param {string} path @returns {string} */
const read = (path) => readFileSync(join(source, path), 'utf8');

/**
 * Gives a function that drops prose and turns OpenAPI's `nullable` into JSON Schema, and the schemas it has met.
 * @param {any} components @returns {{ simplify: (node: any) => any, schemas: Record<string, object> }}
 */
function simplifier(components) {
  /** @type {Record<string, object>} */
  const schemas = {};
  /** @type {Map<string, string>} */
  const shared = new Map();

  /** @param {any} node @param {string} [parent] the key that holds it @returns {any} */
  function simplify(node, parent) {
    if (Array.isArray(node)) return node.map((item) => simplify(item));
    if (node === null || typeof node !== 'object') return node;
    if (parent === 'properties') return Object.fromEntries(Object.keys(node).map((key) => [key, simplify(node[key])]));
    if (node.$ref) {
      const [, , kind, name] = node.$ref.split('/');
      if (kind !== 'schemas') return simplify(components[kind][name]);
      if (!schemas[name]) {
        // Set first, since a schema may refer to itself.
        schemas[name] = {};
        schemas[name] = simplify(components.schemas[name], 'schemas');
      }
      return { $ref: name };
    }
    const { nullable, ...rest } = Object.fromEntries(
      Object.entries(node)
        .filter(([key]) => !(PROSE.has(key) || key.startsWith('x-')))
        // The branches of GitHub's `oneOf` overlap, so its own replies match several.
        .map(([key, value]) => [key === 'oneOf' ? 'anyOf' : key, simplify(value, key)]),
    );
    const schema = rest.properties && parent !== 'schemas' && parent !== 'schema' ? share(rest) : rest;
    return nullable ? { anyOf: [schema, { type: 'null' }] } : schema;
  }

  /** The webhooks spell out the same objects again for each action. @param {object} schema @returns {object} */
  function share(schema) {
    const text = JSON.stringify(schema);
    const name = shared.get(text) ?? `inline-${shared.size}`;
    shared.set(text, name);
    schemas[name] = schema;
    return { $ref: name };
  }

  return { simplify, schemas };
}

/** @returns {object} */
function rest() {
  const { paths, components } = JSON.parse(read('openapi/generated/api.github.com.json'));
  const { simplify, schemas } = simplifier(components);
  /** @param {any} message @returns {object | null} */
  const schemaOf = (message) => {
    const { content } = message?.$ref ? components.responses[message.$ref.split('/')[3]] : (message ?? {});
    return simplify({ schema: content?.['application/json']?.schema ?? null }).schema;
  };
  /** @type {Record<string, object>} */
  const operations = {};
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, { operationId, parameters = [], requestBody, responses }] of Object.entries(methods)) {
      if (!OPERATIONS.includes(operationId)) continue;
      operations[operationId] = {
        method: method.toUpperCase(),
        path,
        parameters: simplify(parameters),
        body: schemaOf(requestBody),
        replies: Object.fromEntries(Object.entries(responses).map(([status, reply]) => [status, schemaOf(reply)])),
      };
    }
  }
  const missing = OPERATIONS.filter((id) => !operations[id]);
  if (missing.length > 0) throw new Error(`The description has no ${missing.join(', ')}.`);
  return { operations, schemas };
}

/** By event, and by `EVENT.ACTION` for those that have actions. @returns {object} */
function webhooks() {
  const description = JSON.parse(read('openapi-webhooks/generated/api.github.com.json'));
  const { simplify, schemas } = simplifier(description.components);
  const events = Object.values(description.webhooks).flatMap(({ post }) => {
    const name = post.operationId.replaceAll('-', '_').replace('/', '.');
    return EVENTS.includes(name.split('.')[0])
      ? [[name, simplify(post.requestBody.content['application/json'].schema)]]
      : [];
  });
  return { events: Object.fromEntries(events), schemas };
}

/** Leaves out every field that leads to another object type than those listed. @returns {object} */
function graphql() {
  /** @type {Map<string, any>} */
  const all = new Map();
  for (const node of parse(read('graphql-schema/schema.graphql')).definitions)
    if ('name' in node && node.name) all.set(node.name.value, node);
  /** @param {any} type @returns {string} */
  const nameOf = (type) => type.name?.value ?? nameOf(type.type);
  /** @param {any} type @returns {boolean} */
  const isLeftOut = (type) =>
    !GRAPHQL_TYPES.includes(nameOf(type)) && /^(Object|Interface|Union)Type/.test(all.get(nameOf(type))?.kind ?? '');

  const names = new Set(GRAPHQL_TYPES);
  const kept = [];
  for (const name of names) {
    if (!all.has(name)) throw new Error(`The schema has no ${name}.`);
    const pruned = visit(all.get(name), {
      enter(node, key) {
        if (key === 'description' || node.kind === Kind.DIRECTIVE) return null;
        if (node.kind === Kind.FIELD_DEFINITION && isLeftOut(node.type)) return null;
        if (node.kind !== Kind.NAMED_TYPE) return undefined;
        if (isLeftOut(node)) return null;
        if (all.has(node.name.value)) names.add(node.name.value);
        return undefined;
      },
    });
    kept.push(print(pruned));
  }
  return { schema: stripIgnoredCharacters(kept.join('\n')) };
}

for (const [file, directory, licenseFile, extract] of /** @type {const} */ ([
  ['rest', 'openapi', 'LICENSE', rest],
  ['webhooks', 'openapi-webhooks', 'LICENSE', webhooks],
  ['graphql', 'graphql-schema', 'LICENSE.md', graphql],
])) {
  const { name, version } = JSON.parse(read(`${directory}/package.json`));
  const credit = { source: `An extract of ${name} ${version}.`, license: read(`${directory}/${licenseFile}`) };
  writeFileSync(join(ROOT, `test/fixtures/github/${file}.json`), `${JSON.stringify({ ...credit, ...extract() })}\n`);
}
