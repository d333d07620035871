import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { MAX_YAML_BYTES } from '../../src/util/yaml/document.ts';
import { parseYaml, valueOrThrow } from '../../src/util/yaml/yaml.ts';

const schema = z.strictObject({
  name: z.string().optional(),
  items: z.array(z.strictObject({ size: z.int(), colour: z.enum(['red', 'green']).optional() })).optional(),
});
const parse = (text) => parseYaml(text, schema, { file: 'f.yml', code: 'test' });
const problems = (text) => parse(text).problems?.map(({ line, message }) => `${line}: ${message}`);

describe('reads', () => {
  test.each([
    ['a byte order mark and CRLF', '\uFEFFname: a\r\nitems:\r\n  - size: 1\r\n'],
    ['CR alone', '# top\rname: a\ritems:\r  - size: 1\r'],
    ['JSON indented with tabs', '{\n\t"name": "a",\n\t"items": [{"size": 1}]\n}'],
    ['document markers and comments', '# top\n---\nname: a # why\nitems: [{ size: 1 }]\n...\n'],
  ])('%s', (_, text) => expect(valueOrThrow(parse(text))).toEqual({ name: 'a', items: [{ size: 1 }] }));

  test.each(['', '\n', '# nothing\n', '---\n', '\uFEFF'])('%j as an empty mapping', (text) => {
    expect(valueOrThrow(parse(text))).toEqual({});
  });

  test('anchors and merge keys', () => {
    const { items } = valueOrThrow(parse('items:\n- &a { size: 1 }\n- <<: *a\n  colour: red'));
    expect(items).toEqual([{ size: 1 }, { size: 1, colour: 'red' }]);
  });

  test.each(['off', 'no', '2027-01-31'])('%s as text', (word) => {
    expect(valueOrThrow(parse(`name: ${word}`))).toEqual({ name: word });
  });
});

test.each(['\n', '\r\n'])('lists every problem in line order, with %j endings', (ending) => {
  const lines = ['items:', '  - size: big', '    color: red', '  - colour: Green', 'name: 3.90', 'zebra: 1'];
  expect(problems(lines.join(ending))).toEqual([
    '2: "items[0].size" must be a number, not "big".',
    '3: Unknown key "color" in "items[0]". Did you mean "colour"?',
    '4: "items[1].size" is missing. Add it.',
    '4: "items[1].colour" must be one of red, green, not "Green". Did you mean "green"?',
    '5: "name" must be text, but YAML reads 3.90 as a number. Put it in quotes: "3.90".',
    '6: Unknown key "zebra". Remove it, or use one of: name, items.',
  ]);
});

const merges = Array.from({ length: 20 }, (_, n) => `k${n + 1}: &k${n + 1} { <<: [*k${n}, *k${n}] }`).join('\n');
const bomb = Array.from({ length: 9 }, (_, n) => `k${n + 1}: &k${n + 1} [${Array(9).fill(`*k${n}`)}]`).join('\n');

test.each([
  ['a repeated key', 'name: a\nname: b', /^2: "name" is set twice/],
  ['a key with no value', '\nitems:\n# - size: 1', /^2: "items" has no value/],
  ['a tab', 'items:\n\t- size: 1', /^2: .*tabs/],
  ['two documents', 'name: a\n---\nname: b', /^2: .*more than one/],
  ['an unquoted glob', 'name: **/x', /^1: .*"\*".*quotes/],
  ['an unquoted constraint', 'name: >= 3.0', /^1: .*">".*quotes/],
  ['an unquoted negation', 'name: !legacy', /^1: .*"!".*quotes/],
  ['an open quote', 'name: "a', /^1: This is not valid YAML/],
  ['a list at the top', '- a', /^1: The file must be a mapping/],
  ['a prototype key', '__proto__: { name: a }', /^1: Unknown key "__proto__"/],
  ['UTF-16', Buffer.from('name: a', 'utf16le').toString(), /Save it as UTF-8/],
  ['a huge file', `name: ${'a'.repeat(MAX_YAML_BYTES)}`, /limit of 256 KiB/],
  ['an alias bomb', `k0: &k0 [a]\n${bomb}`, /aliases cannot be expanded/],
  ['many aliases', `name: &a a\nitems: [${Array(101).fill('*a')}]`, /^2: .*over 100 aliases/],
  ['deep brackets', `name: ${'['.repeat(50_000)}${']'.repeat(50_000)}`, /^1: .*over 32 levels deep/],
  ['deep lists', `name:\n${'- '.repeat(50_000)}a`, /over 32 levels deep/],
  ['a list that holds itself', 'items: &a [*a]', /over 20000 values/],
  ['a very long list', `items: [${'1,'.repeat(30_000)}]`, /^1: .*over 20000 values/],
  ['a very wide mapping', Array.from({ length: 20_000 }, (_, n) => `k${n}: 1`).join('\n'), /^1: .*over 3000 keys/],
  ['many long lists', `items: [${`[${'1,'.repeat(2500)}],`.repeat(9)}]`, /over 20000 values/],
  ['a merge bomb', `k0: &k0 { a: 1 }\n${merges}`, /aliases cannot be expanded/],
  ['a no-break space', 'name:\u00a0a\nitems: []', /^\d: This is not valid YAML/],
  ['a code fence', '```yaml\nname: a\n```', /^\d: This is not valid YAML/],
  ['a JavaScript comment', '// top\n{ "name": "a" }', /^\d: This is not valid YAML/],
  ['a stray bracket', 'name: a\n]', /^2: This is not valid YAML/],
])('refuses %s', (_, text, message) => expect(problems(text)).toEqual([expect.stringMatching(message)]));

test('stops at 100 problems', () => {
  expect(problems(Array.from({ length: 500 }, (_, n) => `key${n}: 1`).join('\n'))).toHaveLength(100);
});

test('throws the first problem, and points at the rest', () => {
  const problem = { code: 'test', dir: null, file: 'f.yml', line: 1 };
  expect(() => valueOrThrow(parse('nam: a\nitem: b\nx: c'))).toThrow(
    expect.objectContaining({
      problem: { ...problem, message: 'Unknown key "nam". Did you mean "name"? (2 more to fix, on lines 2, 3.)' },
    }),
  );
});

test('answers any text with a value or a problem', () => {
  const pieces = [
    'name',
    'items',
    ': ',
    '\n',
    '  ',
    '- ',
    '[',
    ']',
    '{',
    '}',
    '&a ',
    '*a',
    '<<',
    '? ',
    '"',
    '!!set ',
    '1',
  ];
  const property = fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 14, size: 'max' }), (parts) => {
    const parsed = parse(parts.join(''));
    return parsed.ok || parsed.problems.length > 0;
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
