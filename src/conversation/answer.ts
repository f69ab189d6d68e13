import { map, type Observable } from 'rxjs';
import { valuesOf } from '../flow/values-of.js';
import { ClaudeError, messageOf } from '../protocol/errors.js';
import { blockText } from '../protocol/events.js';
import { tryParse, type Message } from '../protocol/messages.js';
import { toStrictSchema } from '../tools/adapt-schema.js';
import { validate } from '../tools/json-schema.js';
import { describe, toJsonSchema, type Schema, type Validation } from '../tools/schema.js';

/** The `format` of a request's `output_config`. */
type OutputFormat = { readonly type: 'json_schema'; readonly schema: Record<string, unknown> };

/** The request's `output_config.format` for `schema`. Throws an error of the kind `config` if the API has no such form. */
export function outputFormat(schema: Schema): OutputFormat {
  try {
    const json = toJsonSchema(schema);
    if (!json) throw new Error('it gives no JSON Schema');
    return { type: 'json_schema', schema: toStrictSchema(json) };
  } catch (thrown) {
    throw new ClaudeError('config', `The schema cannot be an output format: ${messageOf(thrown)}`);
  }
}

/** The value that a whole reply spells, checked against `schema`. Fails with a `ClaudeError` that names the path. */
export function outputOf<Value>(schema: Schema<Value>, reply: Message): Observable<Value> {
  const mismatch = (why: string): ClaudeError =>
    new ClaudeError('protocol', `The answer ${why}`, { code: 'output_mismatch', partial: reply });
  const check = (): unknown => {
    const value = tryParse(reply.content.map(blockText).join(''));
    if (value === undefined) throw mismatch('is not JSON');
    return validate(schema, value);
  };
  return (valuesOf(check) as Observable<Validation<Value>>).pipe(
    map((checked) => {
      if (checked.issues) throw mismatch(`does not fit the schema: ${checked.issues.map(describe).join('; ')}`);
      return checked.value;
    }),
  );
}
