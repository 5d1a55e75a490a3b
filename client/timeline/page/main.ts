import { compact, timeScale } from '../../../core/base';
import type { ActualAttempt, Chart, Row } from '../../../core/protocol';
import { element, placed, prose } from '../../shared/dom';
import { drawAxis, ticksOf } from './axis';
import type { FromPage, Picture } from './messages';
import { describeAttempt, drawRow, fateOf } from './row';

/** What the reader has chosen. It outlives a redraw, and the tab being hidden. */
interface Choices {
  basis?: Chart['basis'];
  compress?: boolean;
  selected?: number;
}

declare function acquireVsCodeApi(): {
  postMessage(message: FromPage): void;
  getState(): Choices | undefined;
  setState(state: Choices): void;
};

const editor = acquireVsCodeApi();
const choices = editor.getState() ?? {};
let picture: Picture = {};

const BASES = { ceilings: 'Worst case, with defaults', written: 'As written', observed: 'Past runs (95th percentile)' };
const LEGEND = [
  ['bar floor', 'needed'],
  ['bar ceiling', 'allowed'],
  ['bar implied', 'allowed by default'],
  ['bar open', 'no timeout written'],
  ['bar wait', 'backoff'],
  ['bar cut', 'cut off'],
  ['past', 'past runs: median to 95th percentile'],
  ['actual succeeded', 'succeeded'],
  ['actual running', 'running'],
  ['actual failed', 'failed'],
  ['actual cut', 'stopped, or out of time'],
] as const;

function choose(changes: Choices): void {
  editor.setState(Object.assign(choices, changes));
  draw();
}

function select(
  id: string,
  label: string,
  options: [value: string, text: string][],
  current: string | undefined,
  onChange: (value: string) => void,
): HTMLElement[] {
  if (options.length < 2) return [];
  const items = options.map(([value, text]) => new Option(text, value, false, value === current));
  const control = element('select', { id, 'aria-label': label }, ...items);
  control.addEventListener('change', () => onChange(control.value));
  return [control];
}

function draw(): void {
  const { timeline, notice, attempts = [] } = picture;
  const [focused, scroll] = [document.activeElement?.id, document.getElementById('chart')?.scrollTop ?? 0];
  const notices = notice ? [element('p', 'notice', notice)] : [];
  const planned = timeline?.charts.find(({ basis }) => basis === choices.basis) ?? timeline?.charts[0];
  if (!timeline || !planned) return document.body.replaceChildren(...notices);

  const chart = { ...planned, end: Math.max(planned.end, ...attempts.map(({ end }) => end)) };
  const scale = timeScale({ ...chart, rows: [...chart.rows, ...attempts] }, choices.compress);
  const controls = [
    ...select('run', 'Run', picture.choices?.map(({ id, label }) => [id, label]) ?? [], picture.id, (id) =>
      editor.postMessage({ type: 'choose', id }),
    ),
    ...select(
      'basis',
      'Lengths',
      timeline.charts.map(({ basis }) => [basis, BASES[basis]]),
      chart.basis,
      (basis) => choose({ basis: basis as Chart['basis'] }),
    ),
    ...select(
      'scale',
      'Time axis',
      chart.isToScale
        ? [
            ['', 'Linear time'],
            ['compressed', 'Compressed time'],
          ]
        : [],
      scale.isCompressed ? 'compressed' : '',
      (value) => choose({ compress: value !== '' }),
    ),
  ];
  const remarks = compact(
    !chart.isToScale && 'No length is known, so this shows only the order.',
    chart.isPartial && `Only the first ${chart.rows.length} rows are shown.`,
  );
  const header = element(
    'header',
    '',
    element('h1', '', timeline.title),
    element('p', 'summary', [timeline.summary, ...remarks].join(' ')),
    ...notices,
    element('div', 'controls', ...controls),
  );

  // A group's own bar would only repeat those of its rows.
  const attemptsOf = ({ id }: Row): ActualAttempt[] =>
    attempts.some(({ row }) => row.startsWith(`${id}/`)) ? [] : attempts.filter(({ row }) => row === id);
  const rows = chart.rows.map((row) => drawRow(row, scale, attemptsOf(row)));
  const details = element('div', 'details');
  const list = drawList(chart.rows, rows, (row) => details.replaceChildren(...detailsOf(row, attemptsOf(row))));
  const grid = element('div', 'track');
  const body = element(
    'div',
    'body',
    list,
    element('div', 'grid', element('div', 'name'), grid, element('div', 'figure')),
  );
  const scroller = element('main', { id: 'chart' }, body);
  const legend = LEGEND.filter(([style]) => list.querySelector(`.${style.replace(' ', '.')}`)).map(([style, text]) =>
    element('span', '', element('i', style), text),
  );
  document.body.replaceChildren(
    header,
    scroller,
    element(
      'footer',
      '',
      element('div', 'legend', ...legend, element('span', '', element('span', 'mark', '◆'), 'longest path')),
      details,
    ),
  );

  // How many ticks fit is only known once the page is laid out.
  const ticks = ticksOf(chart, scale, grid.clientWidth);
  scroller.prepend(
    drawAxis(chart, scale, ticks, ({ place }) => place && editor.postMessage({ type: 'reveal', place })),
  );
  grid.append(
    ...ticks.map((tick) => placed(element('span', 'rule'), scale.at(tick))),
    ...chart.lines.map(({ at }) => placed(element('span', 'limit'), scale.at(at))),
  );
  scroller.scrollTop = scroll;
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

function detailsOf(row: Row, attempts: ActualAttempt[]): HTMLElement[] {
  const fate = fateOf(row);
  const lines = [
    ...row.details,
    ...(fate ? [`At these lengths it ${row.cutAt! > row.start ? 'is ' : ''}${fate}.`] : []),
    ...attempts.map((attempt) => describeAttempt(attempt, row)),
  ];
  return [
    element('strong', '', row.name),
    element('ul', '', ...lines.map((line) => element('li', '', ...prose(line)))),
  ];
}

/** A list box: the arrow keys move, and Enter or a click goes to the source. */
function drawList(rows: Row[], drawn: HTMLElement[], onSelect: (row: Row) => void): HTMLElement {
  const list = element(
    'div',
    { class: 'rows', id: 'rows', role: 'listbox', tabindex: 0, 'aria-label': 'Tasks' },
    ...drawn,
  );
  const firstCut = rows.findIndex(({ cutAt, isGroup }) => cutAt !== undefined && !isGroup);
  let current = 0;

  const moveTo = (wanted: number): void => {
    current = Math.max(0, Math.min(wanted, rows.length - 1));
    drawn.forEach((row, index) => Object.assign(row, { id: `row-${index}`, ariaSelected: String(index === current) }));
    list.setAttribute('aria-activedescendant', `row-${current}`);
    if (rows[current]) onSelect(rows[current]!);
  };
  const pick = (index: number, reveal: boolean): void => {
    moveTo(index);
    editor.setState(Object.assign(choices, { selected: current }));
    drawn[current]?.scrollIntoView({ block: 'nearest' });
    const place = rows[current]?.place;
    if (reveal && place) editor.postMessage({ type: 'reveal', place });
  };

  moveTo(choices.selected ?? (firstCut < 0 ? rows.findIndex(({ isGroup }) => !isGroup) : firstCut));
  drawn.forEach((row, index) => row.addEventListener('click', () => pick(index, true)));
  list.addEventListener('keydown', (event) => {
    const step = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: 10,
      PageUp: -10,
      Home: -Infinity,
      End: Infinity,
      Enter: 0,
      ' ': 0,
    }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    pick(current + step, step === 0);
  });
  return list;
}

window.addEventListener('message', ({ data }: MessageEvent<Picture>) => {
  const isSame = JSON.stringify(data) === JSON.stringify(picture);
  if (data.id !== picture.id && picture.id) choices.selected = undefined;
  picture = data;
  if (!isSame) draw();
});
window.addEventListener('resize', draw);
editor.postMessage('ready');
