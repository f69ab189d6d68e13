import { CsvError, parse, type Info, type Options } from 'csv-parse';
import { parse as parseWhole } from 'csv-parse/sync';
import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { wrongUse } from '../failure.js';
import { MAX_REQUEST_BYTES } from '../files.js';
import { textLines } from './file-lines.js';

/** The cells of one record by the names of their columns, and the line on which it starts. */
export interface CsvRecord {
  readonly line: number;
  readonly fields: Record<string, string>;
}

const DELIMITERS = [',', ';', '\t', '|'];
const SAMPLE_BYTES = 65_536;
const SAMPLE_RECORDS = 50;
/** Excel's hint, which stands above the header. */
const SEPARATOR_LINE = /^"?sep=(.)"?[\r\n]/i;

/** The records under the header of a CSV file, empty ones aside. A broken one is an error that names its line. */
export async function* readCsv(path: string): AsyncGenerator<CsvRecord> {
  const sample = new TextDecoder().decode(await buffer(createReadStream(path, { end: SAMPLE_BYTES })));
  const stated = SEPARATOR_LINE.exec(sample)?.[1];
  const parser = parse({ ...dialect(stated ?? findDelimiter(sample)), from_line: stated ? 2 : 1, info: true });
  Readable.from(textOf(path))
    .on('error', (error) => parser.destroy(error))
    .pipe(parser);
  let names: string[] | undefined;
  try {
    for await (const { record, info } of parser as AsyncIterable<{ record: string[]; info: Info }>) {
      const line = info.lines - record.join('').split('\n').length + 1;
      const where = `Line ${line} of ${path}`;
      if (names) yield { line, fields: toFields(names, record, where) };
      else names = toNames(record, where);
    }
  } catch (error) {
    throw error instanceof CsvError ? wrongUse(`${path} is not valid CSV: ${explain(error)}.`) : error;
  }
}

async function* textOf(path: string): AsyncGenerator<string> {
  for await (const line of textLines(path)) yield `${line}\n`;
}

function dialect(delimiter: string): Options {
  return {
    delimiter,
    trim: delimiter !== '\t',
    relax_column_count: true,
    skip_empty_lines: true,
    skip_records_with_empty_values: true,
    max_record_size: MAX_REQUEST_BYTES,
  };
}

/** The delimiter under which the most records are as wide as the header. */
function findDelimiter(sample: string): string {
  const trials = DELIMITERS.map((delimiter) => {
    const lenient = { relax_quotes: true, skip_records_with_error: true, to: SAMPLE_RECORDS };
    const widths = parseWhole(sample, { ...dialect(delimiter), ...lenient }).map(({ length }) => length);
    const [header = 0] = widths;
    const fitting = header > 1 ? widths.filter((width) => width === header).length : 0;
    return { delimiter, header, fitting, splitsMost: widths.filter((width) => width > 1).length > widths.length / 2 };
  });
  const [best] = trials.toSorted((one, other) => other.fitting - one.fitting || other.header - one.header);
  // One cell above wider records is a title. Their delimiter makes that an error, where another would hide it.
  return (best?.fitting ? best : trials.find(({ splitsMost }) => splitsMost))?.delimiter ?? ',';
}

function toNames(header: string[], where: string): string[] {
  const names = header.map((name) => name.trim());
  const seen = new Set<string>();
  for (const name of names.filter(Boolean)) {
    if (seen.has(name)) throw wrongUse(`${where} names two columns "${name}". The first row must be the header.`);
    seen.add(name);
  }
  return names;
}

function toFields(names: string[], cells: string[], where: string): Record<string, string> {
  const width = names.findLastIndex(Boolean) + 1;
  // pandas and R leave the name of their first column empty.
  const stray = cells.findIndex((cell, at) => cell && at > 0 && !names[at]);
  if (stray >= 0) {
    const advice = 'The first row must be the header, not a title, and a cell that holds the delimiter needs quotes';
    throw wrongUse(`${where} has a value in column ${stray + 1}, which has no name. ${advice}.`);
  }
  if (cells.length < width) throw wrongUse(`${where} has only ${cells.length} of the header's ${width} cells.`);
  return Object.fromEntries(names.flatMap((name, at) => (name || at === 0 ? [[name, cells[at]!]] : [])));
}

function explain({ code, message, records }: CsvError): string {
  // The parser names the end of the file, which is seldom where the quote is.
  if (code === 'CSV_QUOTE_NOT_CLOSED') return `a quote in row ${Number(records)} is never closed`;
  return message.slice(0, 200);
}
