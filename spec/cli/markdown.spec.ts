import fc from 'fast-check';
import { from } from 'rxjs';
import { styleMarkdown } from '../../src/cli/views/markdown.js';

// eslint-disable-next-line no-control-regex -- it reads a terminal's sequences
const STYLED = /\x1b\[([\d;]+)m([^\x1b]*)\x1b\[0m/g;

/** The output, with each styled stretch as <codes:text>. */
function styled(pieces) {
  let output = '';
  from(pieces)
    .pipe(styleMarkdown())
    .subscribe((text) => (output += text));
  return output.replace(STYLED, '<$1:$2>');
}

const byCharacter = (output) =>
  output.replace(/<([\d;]+):([^>]*)>/g, (_, codes, text) => text.replace(/./g, `<${codes}:$&>`));

it.each([
  ['## A `b` c', '<1;4:A ><1;4;36:b><1;4: c>'],
  ['**bold `a*b`**, *it* and ***both***', '<1:bold ><1;36:a*b>, <3:it> and <1;3:both>'],
  ['- one\n  * two\n> quote', '• one\n  • two\n<2:│ >quote'],
  ['```js\n# a **b**\n```\n**c**', '<2:```js>\n<36:# a **b**>\n<2:```>\n<1:c>'],
  ['1. ```\n   # a\n   ```\n**c**', '<2:1. ```>\n<36:   # a>\n<2:   ```>\n<1:c>'],
  ['``a`b``', '<36:a`b>'],
  ['\x1b[2J `\x07`', '\\u001b[2J <36:\\u0007>'],
])('styles %j', (text, expected) => expect(styled([text, undefined])).toBe(`${expected}\n`));

it.each([
  '2 * 3 * 4 and 2*3*4',
  'src/**/*.ts and *.js or *.md',
  '__init__ and a_b_c',
  '**open and `open',
  '#1 -5 ---',
  '    # a comment in indented code',
  '*args, **kwargs',
])('leaves %j as it is', (text) => expect(styled([...text, undefined])).toBe(`${text}\n`));

it('holds back only what may still be markup, and not for long', () => {
  expect(styled(['Plain words and **bo'])).toBe('Plain words and ');
  expect(styled(['`', ...'x'.repeat(300)])).toHaveLength(301);
});

it('starts each reply outside any code block', () =>
  expect(styled(['```\na', undefined, 'b'])).toBe('<2:```>\n<36:a>\nb'));

it('gives the same result however the text is cut, and loses no word', () => {
  const token = fc.constantFrom('*', '**', '`', '```', '~~~', '#', '- ', ' ', '\n', 'a', 'bc', '.', 'x'.repeat(70));
  const holds = (tokens) => {
    const text = tokens.join('');
    const whole = styled([text, undefined]);
    expect(byCharacter(styled([...text, undefined]))).toBe(byCharacter(whole));
    expect(whole.replace(/[^a-z]/g, '')).toBe(text.replace(/[^a-z]/g, ''));
  };
  fc.assert(fc.property(fc.array(token, { maxLength: 25, size: 'max' }), holds), { seed: 1, numRuns: 1500 });
});
