import { describe, expect, test } from 'vitest';
import { importSource, listSourceFiles } from '../../src/catalog/importers/import-source.ts';
import { refreshSource } from '../../src/catalog/importers/refresh.ts';
import { loadCatalog } from '../../src/catalog/load.io.ts';
import { listAdvisories } from '../../src/catalog/lookup.ts';
import { mergeSource, withSources } from '../../src/catalog/merge.ts';
import { awsEvents, endOfLifePage } from '../support/sources.ts';

const TODAY = '2039-07-01';
const catalog = await loadCatalog();
const files = (text, key = '') => [{ file: 'data', url: null, key, text }];
const run = (id, text, key?) => importSource(catalog.imported, id, files(text, key), TODAY);
const stagesIn = (...args: [string, string, string?]) =>
  run(...args).data.entries.map(({ stages }) => stages.map((stage) => stage.join(' ')));
const only = (snapshot) => ({
  ...catalog,
  advisories: [],
  indexed: [],
  imported: { ...catalog.imported, snapshot: () => snapshot },
});

describe('endoflife.date', () => {
  test('its columns mean what the table says', () => {
    const page = endOfLifePage(
      { releaseCycle: '1.90', eol: '2040-01-31', eoes: '2041-01-31' },
      { releaseCycle: '1.80', eol: '2030-01-31', eoes: true },
      { releaseCycle: '1.91', eol: false },
    );
    expect(stagesIn('endoflife', page, 'amazon-eks')).toEqual([
      ['2030-01-31 support-ends'],
      [
        '2040-01-31 support-ends',
        '2040-01-31 fees extended',
        '2040-01-31 forced-upgrade standard',
        '2041-01-31 forced-upgrade extended',
      ],
      [],
    ]);
    expect(run('endoflife', page, 'amazon-eks')).toMatchObject({ total: 3, unmapped: [{ reason: 'no end date' }] });
  });

  test('a minor version has its own entry only if it ends before its major', () => {
    const dates = { eol: '2041-01-01', eoes: '2044-01-01' };
    const page = endOfLifePage(
      { releaseCycle: '9.1.2', eoas: '2040-01-01', ...dates },
      { releaseCycle: '9.1', eoas: dates.eol, ...dates },
    );
    const { data } = run('endoflife', page, 'amazon-rds-mysql');
    expect(listAdvisories(only({ endoflife: data })).map(({ id }) => id)).toEqual([
      'aws-rds-mysql-9.1',
      'aws-rds-mysql-minor-9.1.2',
    ]);
  });

  test('each product is one file, with a URL', () => {
    expect(listSourceFiles(catalog.imported, 'endoflife').filter(({ key }) => key === 'amazon-rds-mysql')).toEqual([
      {
        key: 'amazon-rds-mysql',
        file: 'products/amazon-rds-mysql.md',
        url: 'https://raw.githubusercontent.com/endoflife-date/endoflife.date/master/products/amazon-rds-mysql.md',
      },
    ]);
  });
});

describe("AWS's end-of-life data", () => {
  test.each([
    [{ behaviorOutcome: 'CHARGES_APPLY' }, ['support-ends', 'fees']],
    [
      { behaviorBranches: 'EXTENDED=CHARGES_APPLY;STANDARD=AUTO_UPGRADE' },
      ['support-ends', 'fees extended', 'forced-upgrade standard'],
    ],
    [{ lifecycleEventType: 'BLOCK_RESOURCE_UPDATE', behaviorOutcome: 'UPDATE_BLOCKED' }, ['update-blocked']],
    [{ lifecycleEventType: 'SUPPORTED' }, []],
    [{ behaviorOutcome: 'EOL_INACCESSIBLE', regions: 'us-east-1' }, ['support-ends']],
    [{ behaviorOutcome: 'EOL_INACCESSIBLE', behaviorBranches: 'idle=EOL_INACCESSIBLE' }, ['support-ends']],
    [{ behaviorOutcome: 'constructor' }, ['support-ends']],
  ])('%j gives %j', (event, outcomes) => {
    expect(stagesIn('aws-eol', awsEvents(event))).toEqual([outcomes.map((outcome) => `2040-01-31 ${outcome}`)]);
  });

  test('patches of one release line share an entry, with the last date', () => {
    const text = awsEvents(
      { serviceCode: 'msk', version: '9.8.2-tiered', date: '2041-01-01' },
      { serviceCode: 'msk', version: '9.8.1' },
      { serviceCode: 'emr', version: '9.0.0-9.2.x' },
      { serviceCode: 'rds', engine: 'postgresql', version: 'postgresql/40' },
      { serviceCode: 'other' },
    );
    const { data, unmapped } = run('aws-eol', text);
    expect(data.entries.map(({ product, version, stages }) => `${product} ${version} ${stages[0][0]}`)).toEqual([
      'aws-emr 9.0-9.2 2040-01-31',
      'aws-msk 9.8 2041-01-01',
      'aws-rds-postgresql 40 2040-01-31',
    ]);
    expect([data.asOf, unmapped]).toEqual(['2039-06-01', [{ key: 'other', reason: null }]]);
  });

  test("it reads the real file's 18 columns, and each form of its rows", () => {
    const text = `serviceCode,service,engine,version,versionNumber,title,status,lifecycleEventType,date,regions,impactRisks,behaviorOutcome,behaviorConditionalOn,behaviorBranches,provenanceSource,provenanceConfidence,lastVerified,correctedApiDate
bedrock,BEDROCK,acme,acme.model-v1:0,,A model+,END_OF_LIFE,SUPPORTED,2034-01-01,all,,,,,API,VERIFIED,2039-06-01,
bedrock,BEDROCK,acme,acme.model-v1:0,,A model+,END_OF_LIFE,STANDARD_SUPPORT_END,2040-01-01,all,END_OF_SUPPORT,ENTERS_LEGACY,accountActivity,active=ENTERS_LEGACY;inactive_15d=ACCESS_LOSS_IF_INACTIVE,API,VERIFIED,2039-06-01,
bedrock,BEDROCK,acme,acme.model-v1:0,,A model+,END_OF_LIFE,EXTENDED_SUPPORT_END,2040-07-01,all,AVAILABILITY,EOL_INACCESSIBLE,,,API,VERIFIED,2039-06-01,
emr,ELASTICMAPREDUCE,,9.x,9.x,A series (bridge),DEPRECATED,END_OF_LIFE,2041-01-01,all,AVAILABILITY;END_OF_SUPPORT,CREATE_BLOCKED,,,API,NEEDS_REVIEW,2039-06-01,2040-12-01
lambda,LAMBDA,java,java99.al2,99.al2,A runtime,DEPRECATED,BLOCK_RESOURCE_UPDATE,2042-01-01,all,AVAILABILITY,UPDATE_BLOCKED,,,DOCS_CRAWLED,NEEDS_REVIEW,2039-05-01,
opensearch,ES,elasticsearch,es/9.10,9.10,A domain,EXTENDED_SUPPORT,EXTENDED_SUPPORT_END,2043-01-01,all,END_OF_SUPPORT;AVAILABILITY,DOMAIN_ISOLATED,,,API,VERIFIED,2039-06-01,
rds-aurora,RDS,mysql,aurora-mysql/9.7,9.7,A database,STANDARD_SUPPORT,STANDARD_SUPPORT_END,2044-01-01,all,END_OF_SUPPORT;BILLING,CHARGES_APPLY,EngineLifecycleSupport,open-source-rds-extended-support=CHARGES_APPLY;open-source-rds-extended-support-disabled=AUTO_UPGRADE,API,VERIFIED,2039-06-01,
`;
    const { entries } = run('aws-eol', text).data;
    expect(entries.map(({ product, version, stages }) => `${product} ${version} ${stages.join(' ')}`)).toEqual([
      'aws-aurora-mysql 9.7 2044-01-01,support-ends 2044-01-01,fees,extended 2044-01-01,forced-upgrade,standard',
      'aws-bedrock acme.model-v1:0 2040-01-01,support-ends 2040-07-01,shutdown',
      'aws-elasticsearch 9.10 2043-01-01,shutdown',
      'aws-emr 9 2041-01-01,create-blocked',
      'aws-lambda java99.al2 2042-01-01,update-blocked',
    ]);
  });

  test('it cannot date itself in the future', () => {
    expect(run('aws-eol', awsEvents({ lastVerified: '2090-01-01' })).data.asOf).toBe(TODAY);
  });
});

test("of AWS's services, only a certain shutdown breaks", () => {
  const list = (name, ...keys) =>
    `${name} = [\n${keys.map((key) => `    ("AWS::${key}", "2040-01-31"),  # A name\n`).join('')}]\n`;
  const text = `# Last reconciled on 2039-05-05\n${list('SHUTDOWN', 'FinSpace', 'Inspector::')}${list('SUNSET', 'AppMesh')}${list('MAINTENANCE', 'Evidently')}`;
  const { data, unmapped } = run('aws-services', text);
  expect(data.entries.map(({ product, stages }) => `${product} ${stages[0][1]}`)).toEqual([
    'aws-service-app-mesh support-ends',
    'aws-service-finspace support-ends',
    'aws-service-inspector-classic shutdown',
  ]);
  expect([data.asOf, unmapped.length]).toEqual(['2039-05-05', 1]);
});

test("Azure's list gives a date, and a link only to Microsoft", () => {
  const items = [
    { Id: 657, RetirementDate: '2040-01-31', Link: 'https://azure.microsoft.com/updates/?id=1' },
    { Id: '678', RetirementDate: '2040-02-01', Link: 'https://azure.microsoft.com.example.com/' },
    { Id: 1, RetirementDate: '', Link: '' },
  ];
  expect(run('azure-eol', `\uFEFF${JSON.stringify(items)}`).data.entries).toEqual([
    { product: 'azure-aks-kubenet', stages: [['2040-01-31', 'support-ends']], url: items[0].Link },
    { product: 'azure-aks-open-service-mesh', stages: [['2040-02-01', 'support-ends']] },
  ]);
});

test("a provider's notice gives its last date", () => {
  const notice = (deprecation_message) => ({ block: { deprecated: true, deprecation_message } });
  const resource_schemas = {
    google_iap_brand: notice('Closed on Jan 2, 2039. Gone after March 9th, 2040.'),
    google_other: notice('Use something else.'),
    aws_pinpoint_app: { block: { block_types: { limits: notice('Ends on May 1, 2041.') }, attributes: { name: {} } } },
  };
  const text = JSON.stringify({ provider_schemas: { any: { resource_schemas } } });
  expect(stagesIn('provider-notices', text)).toEqual([['2041-05-01 support-ends'], ['2040-03-09 support-ends']]);
  expect(run('provider-notices', text).unmapped).toEqual([{ key: 'google_other', reason: 'no end date' }]);
});

test.each([
  ['endoflife', '<html>Sign in</html>', 'no front matter'],
  ['endoflife', '---\nreleases: [\n---\n', 'not YAML'],
  ['endoflife', endOfLifePage(), 'expected form'],
  ['endoflife', endOfLifePage({ releaseCycle: '[a](b)', eol: '2040-01-01' }), 'at releases.0.releaseCycle'],
  ['endoflife', endOfLifePage({ releaseCycle: '1', eol: '1970-01-01' }), 'at releases.0.eol'],
  ['endoflife', endOfLifePage(...Array(501).fill({ releaseCycle: '1' })), 'expected form'],
  ['aws-eol', '', 'expected form'],
  ['aws-eol', awsEvents({}).slice(0, -30), 'not CSV'],
  ['aws-eol', awsEvents({ serviceCode: 'lambda', version: '*' }), 'at 0.version'],
  ['aws-eol', awsEvents({ date: '2040-02-30' }), 'at 0.date'],
  ['aws-eol', awsEvents(...Array(10_001).fill({})), 'expected form'],
  [
    'aws-eol',
    awsEvents(...Array.from({ length: 13 }, (_, day) => ({ date: `2040-01-${day + 10}` }))),
    'too many dates',
  ],
  ['aws-eol', 'a'.repeat(5 << 20), 'too large'],
  ['aws-services', 'SHUTDOWN = load()', 'no list SHUTDOWN'],
  ['azure-eol', '[', 'not JSON'],
])('bad data %# for %s is refused', (id, text, words) => expect(() => run(id, text, 'amazon-eks')).toThrow(words));

describe('several copies', () => {
  const entry = (version, date?, more = {}) => ({
    product: 'aws-msk',
    version,
    stages: date ? [[date, 'support-ends']] : [],
    ...more,
  });
  const copy = (asOf, ...entries) => ({ asOf, entries });

  test("the vendor's date wins, but not its silence", () => {
    const advisories = listAdvisories(
      only({
        'aws-eol': copy(
          '2039-01-01',
          entry('1.0', '2040-01-01'),
          entry('2.0'),
          entry('4.0', null, { unverified: true }),
        ),
        endoflife: copy('2039-06-01', entry('1.0', '2040-06-06'), entry('2.0', '2041-01-01'), entry('3.0')),
      }),
    );
    expect(advisories).toMatchObject([
      { id: 'aws-msk-1.0', date: '2040-01-01', importedFrom: 'aws-eol', dataAsOf: '2039-01-01', successor: '3.0' },
      { id: 'aws-msk-2.0', date: '2041-01-01', importedFrom: 'endoflife', dataAsOf: '2039-06-01' },
    ]);
  });

  test('the newer copy moves a date, and what it drops is kept with its age', () => {
    const old = copy('2039-01-01', entry('1.0', '2039-03-03'), entry('2.0', '2040-01-01'));
    const fresh = copy('2039-06-01', entry('2.0', '2040-05-05'));
    expect(mergeSource(fresh, old)).toEqual(mergeSource(old, fresh));
    expect(listAdvisories(withSources(only({ 'aws-eol': old }), { 'aws-eol': fresh }))).toMatchObject([
      { id: 'aws-msk-1.0', date: '2039-03-03', dataAsOf: '2039-01-01' },
      { id: 'aws-msk-2.0', date: '2040-05-05', dataAsOf: '2039-06-01' },
    ]);
  });

  const events = (change) =>
    awsEvents(...Array.from({ length: 30 }, (_, minor) => ({ version: `9.${minor}`, ...change(minor) })));
  const { imported } = only({
    'aws-eol': run(
      'aws-eol',
      events(() => ({})),
    ).data,
  });
  const refresh = (text) => refreshSource(imported, 'aws-eol', files(text), TODAY);

  test('a refresh may move a few dates', () => {
    const { entries } = refresh(events((minor) => (minor < 3 ? { date: '2041-01-01' } : {})));
    expect(entries.filter(({ stages }) => stages[0][0] === '2041-01-01')).toHaveLength(3);
  });

  test.each([
    ['drops or moves 29 of 30', awsEvents({ version: '9.0' })],
    ['drops or moves 30 of 30', events(() => ({ date: '2090-01-01' }))],
    ['11 versions into the past', events((minor) => (minor < 11 ? { date: '2020-01-01' } : {}))],
    [
      '11 versions into the past',
      events(() => ({})) +
        awsEvents(
          ...Array.from({ length: 11 }, (_, minor) => ({
            version: `8.${minor}`,
            date: '2020-01-01',
            behaviorOutcome: 'UPDATE_BLOCKED',
          })),
        ).replace(/^.*\n/, ''),
    ],
    ['too many entries', awsEvents(...Array.from({ length: 2001 }, (_, minor) => ({ version: `9.${minor}` })))],
  ])('a refresh is refused: %s', (words, text) => expect(() => refresh(text)).toThrow(words));
});
