import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { refreshCatalog } from '../catalog/feed.io.ts';
import { loadMigrationRules } from '../catalog/load.io.ts';
import type { OperatorConfig } from '../config/operator.ts';
import { GitHubApp } from '../github/app.io.ts';
import { AppSettings } from '../github/registration.io.ts';
import { remember } from '../util/collections.ts';
import { digest } from '../util/digest.ts';
import type { Env } from '../util/env.ts';
import type { Log } from '../util/log.ts';
import { messageOf } from '../util/problem.ts';
import { type Credentials, checkCanSave, loadCredentials } from './credentials.ts';
import { openDatabase } from './database/index.ts';
import { delegate, newRoutes, type Routes, WEBHOOK_PATH } from './http/http.ts';
import { Metrics } from './http/metrics.ts';
import { daemonRoutes, submitRoutes } from './http/routes.ts';
import { Site } from './http/site.ts';
import { currentCatalog } from './jobs/data.ts';
import { startTimers } from './jobs/timers.ts';
import { startWorkers } from './jobs/workers.ts';
import { createLog } from './log.ts';
import { pageRoutes } from './page/index.ts';
import type { Knowledge, Services } from './services.ts';
import {
  badSetting,
  loadOperatorConfig,
  type ServeSettings,
  secretsIn,
  serveSettings,
  throttleOptions,
} from './settings.ts';
import { isLoopback } from './setup/address.ts';
import { CurrentApp } from './setup/current-app.ts';
import { isRegistrant, PROGRESS_PATH, progressRoutes } from './setup/progress.ts';
import { type Receipt, Registration } from './setup/register.ts';

async function loadKnowledge(operator: OperatorConfig, dataDir: string, env: Env, log: Log): Promise<Knowledge> {
  const { advisories: sources, hosts, sandbox, sharedModules, commands } = operator;
  const catalog = await refreshCatalog({ sources, hosts, dir: join(dataDir, 'advisories'), env, log });
  const grants = operator.grants.map((grant) => ({ ...grant, env: Object.keys(grant.env) }));
  // Refreshed copies are left out. Each fingerprint covers the part of them that its repository uses.
  const imported = [catalog.imported.table, catalog.imported.snapshot(), catalog.registryModules()];
  const curated = [catalog.advisories, catalog.indexed.map(({ read }) => read())];
  const granted = [hosts, sandbox, grants, sharedModules, commands];
  const catalogHash = digest([curated, [...catalog.providers], imported, ...granted]);
  return { catalog, rules: loadMigrationRules(), catalogHash };
}

function makeDataDir(dir: string): void {
  try {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
  } catch (error) {
    const remedy = 'Set TFSUNSET_DATA_DIR to one that can be written.';
    throw badSetting(`Could not make the data directory (${messageOf(error)}). ${remedy}`);
  }
}

interface Registered {
  readonly credentials: Credentials;
  readonly receipt: Receipt;
}

/** Serves the set-up page until an App is registered. */
async function register(site: Site, settings: ServeSettings, env: Env): Promise<Registered> {
  const server = await site.openLocally();
  return new Promise((resolve) => {
    const onRegistered = (credentials: Credentials, receipt: Receipt): Promise<unknown> => {
      resolve({ credentials, receipt });
      return site.hold();
    };
    const registration = new Registration({ settings, env, server, onRegistered });
    site.serve(registration.routes());
    console.error(`tfsunset has no GitHub App yet. To register one, open this link, which works for one registration:

  ${server.url}${registration.path}

To use an App that you already have, set APP_ID, PRIVATE_KEY and WEBHOOK_SECRET instead.`);
  });
}

function secretsOf(credentials: Credentials | null): string[] {
  return credentials ? [credentials.webhookSecret, credentials.privateKey, credentials.clientSecret ?? []].flat() : [];
}

/** Runs the App until SIGTERM or SIGINT. */
export async function serve(env: Env): Promise<void> {
  // On a machine with much memory, V8 would let garbage grow to several times the live heap.
  setFlagsFromString('--heap-growing-percent=50');
  const settings = serveSettings(env);
  const { dataDir, apiUrl, timings } = settings;
  const stored = loadCredentials(env, dataDir);
  const ownSecrets = [...secretsIn(env), ...secretsOf(stored)];
  const operator = await loadOperatorConfig(env, ownSecrets);
  // All that could stop the start is tried before an App is made on GitHub.
  makeDataDir(dataDir);
  if (!stored) checkCanSave(dataDir);

  const secrets = [...ownSecrets, ...operator.grants.flatMap((grant) => Object.values(grant.env))];
  let log = createLog(settings.logLevel, secrets);
  if (operator.sandbox === 'none')
    log.warn("With `sandbox: none`, a repository's code can read whatever this process can.");
  let knowledge = await loadKnowledge(operator, dataDir, env, log);
  const refresh = async (): Promise<boolean> => {
    const before = knowledge.catalogHash;
    knowledge = await loadKnowledge(operator, dataDir, env, log);
    return knowledge.catalogHash !== before;
  };

  log.info(settings.databaseUrl ? 'Connecting to PostgreSQL.' : `Opening the database in ${dataDir}.`);
  const database = await openDatabase(settings, log);
  const site = new Site(settings, (err) => log.error({ err }, 'A request failed.'));
  try {
    // The listeners stay. Without one, the exit hooks of the plans would end the process at once.
    const signalled = new Promise<null>((resolve) => {
      for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => resolve(null));
    });
    const registered = stored ? null : await Promise.race([register(site, settings, env), signalled]);
    const credentials = stored ?? registered?.credentials;
    if (!credentials) return;
    log = createLog(settings.logLevel, [...secrets, ...secretsOf(credentials)]);

    const server = await site.open();
    const app = new CurrentApp(credentials, env, { ...settings, port: server.port });
    if (registered || isLoopback(app.address ?? '')) await site.keepLocal(server.port);
    const metrics = new Metrics();
    const connection = { apiUrl, env, throttle: throttleOptions(timings), onReply: metrics.countRequest };
    const services: Services = {
      github: new GitHubApp(connection, credentials),
      database,
      operator,
      machine: { env, cacheDir: join(dataDir, 'cache'), workDir: join(dataDir, 'work'), hosts: operator.hosts },
      dataDir,
      polling: async () => !(await database.webhooks.hasArrived(app.webhookTarget)),
      knowledge: () => knowledge,
      now: () => new Date(),
    };
    // Not awaited, so that a webhook's job is enqueued even if this fails. The next webhook tries again.
    const onWebhook = (): void => void database.webhooks.recordArrival(app.webhookTarget).catch(() => {});
    const pageServices = { database, connection, now: services.now, catalog: () => currentCatalog(services) };
    const pages = new Map<string | undefined, Routes>();
    const pageAt = (address: string | undefined): Routes =>
      remember(pages, address, () => pageRoutes(app.signInAt(address), pageServices));
    site.serve(
      newRoutes()
        .post(WEBHOOK_PATH, metrics.timeWebhook)
        .route('/', await daemonRoutes(credentials, apiUrl, database, log, onWebhook))
        .route('/', metrics.routes(env.TFSUNSET_METRICS_TOKEN?.trim(), database.fleet))
        .route('/', submitRoutes(database, operator))
        .route('/', progressRoutes(app, new AppSettings(connection, credentials), services, registered?.receipt))
        // Whoever did the set-up can sign in where they did it, even if the public address is wrong.
        .route(
          '/',
          delegate(async (c) => pageAt((await isRegistrant(c, credentials)) ? app.localAddress : app.address)),
        ),
    );
    await startWorkers(services, metrics, log);
    const stopTimers = await startTimers(services, refresh, log);
    log.info({ url: server.url }, `Listening on ${server.url}.`);
    if (registered) log.info(`The App is registered. Follow its first pass at ${app.localAddress}${PROGRESS_PATH}.`);
    else if (app.callbackToAdd) log.info(`For signing in, the App's settings must list ${app.callbackToAdd}.`);
    if (await services.polling()) log.info('No webhook has arrived yet, so GitHub is asked for changes once a minute.');

    await signalled;
    log.info(`Stopping. Running jobs have ${timings.graceSeconds} seconds to finish.`);
    await Promise.all([stopTimers(), site.close()]);
  } finally {
    await site.close();
    await database.close();
  }
}
