// Runs queries against GitHub's published schema, which checks them, their variables and our answers.
import { createRequire } from 'node:module';
import type { GraphQLScalarType, GraphQLSchema } from 'graphql';
import { authorize, canSee } from './auth.ts';
import type { FakeGitHub } from './index.ts';
import type { FakeRepository, Issue } from './repository.ts';
import { type Caller, ok, Refusal } from './route.ts';
import { readExtract } from './schemas.ts';

const NO_COMMIT = '0'.repeat(40);

/** Most tests send no query, so it is loaded by the first. */
const library = (): typeof import('graphql') => createRequire(import.meta.url)('graphql');
let schema: GraphQLSchema | undefined;

export function publishedGraphql() {
  if (!schema) {
    schema = library().buildSchema(readExtract('graphql').schema);
    (schema.getType('GitObjectID') as GraphQLScalarType).parseValue = (value) => {
      if (!/^[0-9a-f]{40}$/.test(String(value))) throw new Error('not a Git object ID');
      return value;
    };
  }
  return schema;
}

function resolved<T>(value: T | undefined): T {
  if (value === undefined) throw new Refusal(404, 'Could not resolve to a node.');
  return value;
}

function updateRefs(repo: FakeRepository, updates: any[], login: string) {
  for (const { name, beforeOid, afterOid } of updates) {
    if (beforeOid !== undefined && beforeOid !== (repo.resolve(name) ?? NO_COMMIT))
      throw new Refusal(422, `${name} is not at ${beforeOid}`);
    repo.checkRules(name.replace('refs/heads/', ''), afterOid === NO_COMMIT ? null : afterOid);
  }
  for (const { name, afterOid } of updates) {
    const branch = name.replace('refs/heads/', '');
    if (afterOid === NO_COMMIT) repo.deleteBranch(branch);
    else repo.forceBranch(branch, afterOid);
    repo.pushes.push({ branch, login, sha: afterOid });
  }
}

function itemNode(caller: Caller, repo: FakeRepository, { number, editor, pull }: Issue) {
  authorize(caller, pull ? 'pull_requests:read' : 'issues:read', repo);
  return {
    __typename: pull ? 'PullRequest' : 'Issue',
    id: `PR_${repo.id}_${number}`,
    // Unlike REST, it gives a bot's login without the suffix.
    editor: editor && { __typename: editor.endsWith('[bot]') ? 'Bot' : 'User', login: editor.replace('[bot]', '') },
    isMergeQueueEnabled: repo.hasMergeQueue,
    isInMergeQueue: pull?.queue === 'queued',
    timelineItems: { nodes: pull?.queue === 'removed' ? [{ __typename: 'RemovedFromMergeQueueEvent' }] : [] },
  };
}

function resolvers(github: FakeGitHub, caller: Caller) {
  const visible = (matches: (repo: FakeRepository) => boolean) =>
    resolved(github.repositories.find((repo) => matches(repo) && canSee(caller, repo)));
  const writable = (nodeId: string) => {
    const [, id, number] = nodeId.split('_').map(Number);
    const repo = visible((each) => each.id === id);
    authorize(caller, 'contents:write', repo);
    return { repo, pull: repo.items[number! - 1]?.pull };
  };
  return {
    repository({ owner, name }: any) {
      const repo = visible(({ fullName }) => fullName === `${owner}/${name}`);
      const item = ({ number }: any) => itemNode(caller, repo, resolved(repo.items[number - 1]));
      const mergeQueue = repo.hasMergeQueue ? { id: `MQ_${repo.id}` } : null;
      const defaultBranchRef = { refUpdateRule: repo.protection };
      return { pullRequest: item, issueOrPullRequest: item, mergeQueue, defaultBranchRef };
    },
    updateRefs({ input }: any) {
      updateRefs(writable(input.repositoryId).repo, input.refUpdates, caller.user.login);
      return {};
    },
    enqueuePullRequest({ input }: any) {
      const { repo, pull } = writable(input.pullRequestId);
      if (!repo.hasMergeQueue) throw new Refusal(422, 'The base branch has no merge queue');
      if (input.expectedHeadOid !== repo.resolve(resolved(pull).head)) throw new Refusal(422, 'Head has changed');
      resolved(pull).queue = 'queued';
      return {};
    },
    dequeuePullRequest({ input }: any) {
      resolved(writable(input.id).pull).queue = 'removed';
      return {};
    },
  };
}

/** A refusal comes inside a reply of 200. */
export function graphql(github: FakeGitHub, caller: Caller, { query, variables }: any) {
  const { data, errors } = library().graphqlSync({
    schema: publishedGraphql(),
    source: query,
    variableValues: variables,
    rootValue: resolvers(github, caller),
  });
  const explained = errors?.map(({ message, path, originalError: cause }) => {
    if (cause instanceof Refusal)
      return { type: { 403: 'FORBIDDEN', 404: 'NOT_FOUND' }[cause.reply.status] ?? 'UNPROCESSABLE', path, message };
    github.violations.push(`GraphQL: ${message}`);
    return { message };
  });
  return ok({ data, errors: explained });
}
