import { Validator } from '@cfworker/json-schema';
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import * as v from 'valibot';
import { z } from 'zod';
import { outputFormat } from '../../src/index.js';
import { toolCall } from '../../src/testing/index.js';
import { exchange, failure } from '../support/exchange.js';
import { deepFreeze } from '../support/marbles.js';

const KEYWORDS =
  'type title description default required properties additionalProperties items anyOf enum const format pattern minItems';

/** The published rules for strict schemas. */
function expectStrict(schema) {
  expect(KEYWORDS.split(' ')).toEqual(expect.arrayContaining(Object.keys(schema)));
  if (schema.anyOf) expect(['anyOf', 'description']).toEqual(expect.arrayContaining(Object.keys(schema)));
  else expect(schema.type ?? schema.enum ?? schema.const).toBeDefined();
  if (schema.type?.includes('object')) expect(schema.additionalProperties).toBe(false);
  expect(schema.minItems ?? 0).toBeLessThan(2);
  expect(schema.pattern ?? '').not.toMatch(/\(\?[=!<]/);
  [...Object.values(schema.properties ?? {}), ...(schema.anyOf ?? []), schema.items]
    .filter(Boolean)
    .forEach(expectStrict);
}
const accepts = (schema, value) => new Validator(JSON.parse(JSON.stringify(schema)), '2020-12').validate(value).valid;

const cat = z.object({ kind: z.literal('cat'), lives: z.int().min(1).max(9) });
const dog = z.object({ kind: z.literal('dog'), breed: z.string().min(2) });
const pet = z.discriminatedUnion('kind', [cat, dog]);
const aCat = { kind: 'cat', lives: 9 };
const named = { type: 'object', properties: { name: { type: 'string' } }, required: ['name'] };
const holding = (member, rest = {}) => deepFreeze({ type: 'object', properties: { x: member }, ...rest });

/** A schema, a value that it takes, and one that the API should not be able to write. */
const CASES = [
  ['a union', z.object({ pet }), { pet: aCat }, { pet: { kind: 'cat', breed: 'x' } }],
  ['a union at the root', pet, aCat, { kind: 'fish' }],
  ['a union of unions', z.union([pet, z.object({ id: z.string() })]), aCat, { id: 1 }],
  ['bounds', z.object({ x: z.array(z.number().gt(0)).min(2).max(3) }), { x: [1, 2] }, { x: ['1', '2'] }],
  ['formats', z.object({ x: z.email(), y: z.cuid2() }), { x: 'a@b.co', y: 'abc' }, { x: 'a', y: 'abc' }],
  [
    'nullable and optional',
    z.object({ x: cat.nullable().default(null), y: z.string().optional() }),
    { x: null },
    { x: 1 },
  ],
  ['a tuple', z.object({ x: z.tuple([z.string(), z.number()]) }), { x: ['a', 1] }, { x: [true] }],
  ['an intersection', z.intersection(pet, z.object({ id: z.string() })), { ...aCat, id: 'a' }, aCat],
  ['a loose object', z.looseObject({ x: z.enum(['a', 'b']) }), { x: 'a' }, { x: 'a', y: 1 }],
  ['keywords as names', z.object({ minimum: z.number(), oneOf: z.string().optional() }), { minimum: 1 }, {}],
  [
    'valibot',
    toStandardJsonSchema(
      v.variant('kind', [
        v.object({ kind: v.literal('a'), n: v.pipe(v.number(), v.minValue(1)) }),
        v.object({ kind: v.literal('b') }),
      ]),
    ),
    { kind: 'a', n: 1 },
    { kind: 'a', n: '1' },
  ],
  ['$defs', holding({ $ref: '#/$defs/a~1b' }, { $defs: { 'a/b': named } }), { x: { name: 'a' } }, { x: {} }],
  ['a $ref at the root', { $ref: '#/definitions/it', definitions: { it: named } }, { name: 'a' }, {}],
  [
    'allOf whose base is used again inside',
    { allOf: [{ $ref: '#/$defs/it' }, holding({ $ref: '#/$defs/it' })], $defs: { it: named } },
    { name: 'a', x: { name: 'b' } },
    { x: { name: 'b' } },
  ],
  [
    'a union beside properties',
    holding({
      ...named,
      oneOf: [{ properties: { name: { minLength: 3 } } }, holding({ type: 'null' }, { required: ['x'] })],
    }),
    { x: { name: 'a', x: null } },
    { x: { name: 1 } },
  ],
  [
    'two unions at once',
    holding({ allOf: [{ anyOf: [named] }, { anyOf: [holding({ type: 'null' })] }] }),
    { x: { name: 'a', x: null } },
    { x: { x: null } },
  ],
  ['a nullable enum', holding({ type: ['string', 'null'], enum: ['a', null] }), { x: null }, { x: 'b' }],
];

describe.each(CASES)('a schema with %s', (_, input, valid, invalid) => {
  const call = (strict) => exchange({ input, strict, run: () => 'ran' }, { part: toolCall('t', valid) });

  it('becomes a format that the API takes, and that keeps its shape', () => {
    const { type, schema } = outputFormat(input);
    expect(type).toBe('json_schema');
    expectStrict(schema);
    expect([accepts(schema, valid), accepts(schema, invalid)]).toEqual([true, false]);
  });

  it.each([false, true])('becomes an input_schema that the API takes, with strict %s', async (strict) => {
    const { declared, result } = await call(strict);
    const { type, anyOf, oneOf, allOf, $ref } = declared.input_schema;
    expect({ type, anyOf, oneOf, allOf, $ref }).toEqual({ type: 'object' });
    if (strict) expectStrict(declared.input_schema);
    expect(accepts(declared.input_schema, valid)).toBe(true);
    expect(result).toEqual({ content: 'ran' });
  });
});

it.each([
  ['zod', pet],
  ['JSON Schema', JSON.parse(JSON.stringify(z.toJSONSchema(pet)))],
])('checks input against the union in %s, which the API sees as one object', async (_, input) => {
  const { declared, result } = await exchange(
    { input, run: () => 'ran' },
    { part: toolCall('t', { kind: 'dog', lives: 1 }) },
  );
  expect(declared.input_schema).toMatchObject({ required: ['kind'], properties: { lives: {}, breed: {} } });
  expect(result).toEqual(failure('breed: '));
});

it('leaves an ordinary schema that is not strict as it is, recursion included', async () => {
  const input = holding({ type: 'array', maxItems: 2, items: { $ref: '#' } }, { $schema: 'any' });
  expect(JSON.stringify((await exchange({ input, run: () => '' })).declared.input_schema)).toBe(JSON.stringify(input));
});

it('keeps what the API enforces, and tells the model the rest after the description', () =>
  expect(outputFormat({ type: 'string', description: 'A code.', pattern: '^[a-z]+$', maxLength: 3 }).schema).toEqual({
    type: 'string',
    pattern: '^[a-z]+$',
    description: 'A code.\n{"maxLength":3}',
  }));

const tree = z.object({ children: z.lazy(() => z.array(tree)), parent: z.lazy(() => tree).optional() });

it.each([
  ['recursion', tree, 'recursive'],
  ['a map', z.object({ x: z.record(z.string(), z.string()) }), 'list its keys'],
  ['a free object', holding({ type: 'object' }), 'list its keys'],
  ['any value', z.object({ x: z.unknown() }), 'needs a type'],
  ['a date', z.date(), 'Date'],
  ['valibot alone', v.string(), 'toStandardJsonSchema'],
  ['a $ref to elsewhere', holding({ $ref: 'other.json' }), '#/properties/x/$ref'],
  ['a misspelled type', holding({ type: 'int' }), '#/properties/x/type'],
])('gives no format for %s, and says why', (_, schema, reason) =>
  expect(() => outputFormat(schema)).toThrow(
    expect.objectContaining({ kind: 'config', message: expect.stringContaining(reason) }),
  ),
);
