import { concatMap, defer, EMPTY, expand, map, switchMap, timer, type Observable } from 'rxjs';
import type { RetryOptions } from '../conversation/retries.js';
import { ClaudeError } from '../protocol/errors.js';
import { asText, fieldsOf } from '../protocol/json.js';
import type { Calls } from './calls.js';
import { retrying } from './retrying.js';

interface Item {
  readonly id: string;
}

/** Files are paged by `next_page`. Models and batches are paged by `has_more` and `last_id`. */
interface Page<T> {
  readonly data: readonly T[];
  readonly next_page?: unknown;
  readonly has_more?: unknown;
  readonly last_id?: unknown;
}

/** The largest page that the API gives. */
const PAGE_SIZE = 1000;
const MOST_PAGES = 10_000;

/** Each item of a list. A page is requested only when the subscriber has had all of the page before. */
export function list<T extends Item>(calls: Calls, path: string, noun: string, options: RetryOptions): Observable<T> {
  return defer(() => {
    const followed = new Set<string>();

    const check = (page: Page<T>): Page<T> => {
      if (!Array.isArray(page.data) || !page.data.every((item) => asText(fieldsOf(item).id))) {
        throw new ClaudeError('protocol', `The response is no list of ${noun}.`);
      }
      const next = nextQuery(page);
      const isEndless = next !== undefined && (followed.has(next) || followed.size >= MOST_PAGES);
      if (isEndless) throw new ClaudeError('protocol', `The list of ${noun} has no last page.`);
      return page;
    };

    const get = (query: string): Observable<Page<T>> => {
      followed.add(query);
      return calls.json<Page<T>>({ method: 'GET', path: `${path}?limit=${PAGE_SIZE}${query}` }).pipe(
        retrying(options),
        map(({ body }) => check(body)),
      );
    };

    const getNext = (page: Page<T>): Observable<Page<T>> => {
      const query = nextQuery(page);
      // `expand` subscribes even if the subscriber left during the last page. It then cancels the timer.
      return query === undefined ? EMPTY : timer(0).pipe(switchMap(() => get(query)));
    };

    return get('').pipe(
      expand(getNext),
      concatMap(({ data }) => data),
    );
  });
}

/** What to add to the query for the page after this one, if there is one. */
function nextQuery({ data, next_page, has_more, last_id }: Page<Item>): string | undefined {
  const page = asText(next_page);
  if (page) return `&${new URLSearchParams({ page }).toString()}`;
  if (!has_more) return undefined;
  const after_id = asText(last_id) ?? data.at(-1)?.id;
  // With no cursor, the next request would be the first one again, which is reported as a list without an end.
  return after_id ? `&${new URLSearchParams({ after_id }).toString()}` : '';
}
