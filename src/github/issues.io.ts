import { type Octokit, unless } from './client.io.ts';
import type { Issue, Issues } from './types.ts';

export interface Identity {
  /** Null for a token that cannot ask. */
  readonly login: string | null;
  /** Who else may have been us. A token is some bot's if it may not ask, and anyone's if the server cannot tell. */
  readonly aliases?: 'bots' | 'anyone';
}

export interface RepositoryClient extends Identity {
  readonly octokit: Octokit;
  readonly name: { readonly owner: string; readonly repo: string };
}

export interface IssueJson {
  readonly number: number;
  readonly html_url?: string;
  readonly title: string;
  readonly body?: string | null;
  readonly state?: string;
  readonly closed_at?: string | null;
  readonly user?: { readonly login: string; readonly type?: string } | null;
}

export const PAGE = { per_page: 100 };

const EDITOR = `query ($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { issueOrPullRequest(number: $number) { ... on Comment { editor { __typename login } } } }
}`;

export function toIssue({ number, html_url, title, body, state, closed_at }: IssueJson): Issue {
  // The state decides, since a close that went unseen would bring the pull request back.
  const closedAt = state === 'open' ? null : (closed_at ?? (state === 'closed' ? new Date().toISOString() : null));
  // A body that was edited in a browser comes back with CRLF.
  return { number, url: html_url ?? `#${number}`, title, body: body?.replaceAll('\r\n', '\n') ?? '', closedAt };
}

/** What an alias wrote counts only if it `looksOurs`, so that Renovate's work is not taken for ours. */
export function isOurs(
  { login, aliases }: Identity,
  { user, body }: Pick<IssueJson, 'user' | 'body'>,
  looksOurs = body?.includes('<!-- tfsunset:') ?? false,
): boolean {
  if (user?.login === login) return true;
  if (!aliases || !looksOurs) return false;
  return aliases === 'anyone' || user?.type === 'Bot' || (user?.login.endsWith('[bot]') ?? false);
}

export async function canWrite({ octokit, name }: RepositoryClient, username: string): Promise<boolean> {
  const level = await unless([404], octokit.rest.repos.getCollaboratorPermissionLevel({ ...name, username }));
  return level?.data.permission === 'admin' || level?.data.permission === 'write';
}

export function issuesApi(client: RepositoryClient): Issues {
  const { octokit, name, login } = client;
  const { issues } = octokit.rest;
  const editorOf = async (number: number): Promise<string | null> => {
    type Answer = { repository: { issueOrPullRequest: { editor: { __typename: string; login: string } | null } } };
    const { editor } = (await octokit.graphql<Answer>(EDITOR, { ...name, number })).repository.issueOrPullRequest;
    // GraphQL leaves the suffix off a bot's login, which may then be a person's too.
    return editor && (editor.__typename === 'Bot' ? editor.login.replace(/(\[bot\])?$/, '[bot]') : editor.login);
  };
  return {
    async listOurs(state) {
      const all = await octokit.paginate(issues.listForRepo, { ...name, ...PAGE, state, creator: login ?? undefined });
      return all.filter((issue) => !issue.pull_request && isOurs(client, issue)).map(toIssue);
    },
    async listOursWithPulls() {
      const { data } = await issues.listForRepo({ ...name, ...PAGE, state: 'open', creator: login ?? undefined });
      return data.filter((issue) => isOurs(client, issue)).map(toIssue);
    },
    get: async (number) => toIssue((await issues.get({ ...name, issue_number: number })).data),
    create: async (fields) => toIssue((await issues.create({ ...name, ...fields })).data),
    async update(number, fields) {
      await issues.update({ ...name, issue_number: number, ...fields });
    },
    async listOurComments(number) {
      const all = await octokit.paginate(issues.listComments, { ...name, ...PAGE, issue_number: number });
      return all.filter((comment) => isOurs(client, comment)).map(({ body }) => body ?? '');
    },
    async comment(number, body) {
      await issues.createComment({ ...name, issue_number: number, body });
    },
    async addLabels(number, labels) {
      await issues.addLabels({ ...name, issue_number: number, labels: [...labels] });
    },
    async addAssignees(number, logins) {
      const { data } = await issues.addAssignees({ ...name, issue_number: number, assignees: [...logins] });
      const assigned = data.assignees?.map((user) => user.login.toLowerCase());
      return logins.filter((each) => assigned?.includes(each.toLowerCase()) === false);
    },
    async editorCanWrite(number) {
      const editor = await editorOf(number);
      return editor !== null && canWrite(client, editor);
    },
    async editorIsAuthor(number) {
      const { user } = (await issues.get({ ...name, issue_number: number })).data;
      return user?.login === (await editorOf(number));
    },
  };
}
