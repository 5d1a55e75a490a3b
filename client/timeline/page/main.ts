import { compact, timeScale } from '../../../core/base';
import type { ActualAttempt, Chart, Row } from '../../../core/protocol';
import { element, placed, prose } from '../../shared/dom';
import { drawAxis, ticksOf } from './axis';
import type { FromPage, Picture, Saved } from './messages';
import { describeAttempt, describeFate, drawRow } from './row';

declare function acquireVsCodeApi(): {
  postMessage(message: FromPage): void;
  getState(): Saved | undefined;
  setState(state: Saved): void;
};

const editor = acquireVsCodeApi();
const choices = editor.getState() ?? {};
let picture: Picture = {};

// These outlive a redraw, which would otherwise close a list that is open.
const [heading, controls] = [element('div'), element('div', 'controls')];
const header = element('header', '', heading, controls);
let drawnControls = '';

const BASES = { ceilings: 'Worst case, with defaults', written: 'As written', observed: 'Past runs (95th percentile)' };
/** In pixels. */
const NARROWEST_TRACK = 260;
const NO_FORECAST = 'The bars show what the timeouts allow. They are not a forecast.';
const LEGEND = [
  ['bar floor', 'needed'],
  ['bar ceiling', 'allowed'],
  ['bar implied', 'allowed by default'],
  ['bar open', 'no timeout written (not to scale)'],
  ['bar wait', 'backoff'],
  ['bar at-risk', 'lost in the worst case'],
  ['bar cut', 'cannot finish'],
  ['past', 'past runs: median to 95th percentile'],
  ['actual succeeded', 'succeeded'],
  ['actual running', 'running'],
  ['actual failed', 'failed'],
  ['actual cut', 'stopped, or out of time'],
] as const;

function choose(changes: Saved): void {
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
  const items = options.map(([value, text]) => new Option(text, value, value === current, value === current));
  const control = element('select', { id, 'aria-label': label }, ...items);
  control.addEventListener('change', () => onChange(control.value));
  return [control];
}

function draw(): void {
  const { timeline, subject, notice, attempts = [] } = picture;
  // To focus something while the reader types in the editor would take the keyboard away from there.
  const focused = document.hasFocus() && document.activeElement?.id;
  const scroll = document.getElementById('chart')?.scrollTop ?? 0;
  const notices = notice ? [element('p', 'notice', notice)] : [];
  const planned = timeline?.charts.find(({ basis }) => basis === choices.basis) ?? timeline?.charts[0];
  if (!timeline || !planned) return document.body.replaceChildren(...notices);

  const chart = { ...planned, end: Math.max(planned.end, ...attempts.map(({ end }) => end)) };
  const scale = timeScale({ ...chart, rows: [...chart.rows, ...attempts] }, choices.compress);
  const selects = [
    ...select('run', 'Run', subject?.choices.map(({ id, label }) => [id, label]) ?? [], subject?.id, (id) =>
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
  heading.replaceChildren(
    element('h1', '', timeline.title),
    element('p', 'summary', [timeline.summary, ...remarks].join(' ')),
    ...(chart.basis !== 'observed' && chart.isToScale ? [element('p', 'summary', NO_FORECAST)] : []),
    ...notices,
  );
  const wantedControls = selects.map(({ outerHTML }) => outerHTML).join();
  if (wantedControls !== drawnControls) controls.replaceChildren(...selects);
  drawnControls = wantedControls;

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
  if (!header.isConnected) document.body.replaceChildren(header);
  while (header.nextSibling) header.nextSibling.remove();
  header.after(
    scroller,
    element(
      'footer',
      '',
      element('div', 'legend', ...legend, element('span', '', element('span', 'mark', '◆'), 'longest path')),
      details,
    ),
  );

  fitNames(scroller);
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

/** The names get a column as wide as the longest. Where that leaves the bars too little, each goes above its bar. */
function fitNames(scroller: HTMLElement): void {
  const left = scroller.getBoundingClientRect().left;
  const ends = [...scroller.querySelectorAll('.row .text')].map((name) => name.getBoundingClientRect().right - left);
  const width = Math.ceil(Math.max(80, ...ends)) + 4;
  scroller.style.setProperty('--names', `${width}px`);
  scroller.classList.toggle('is-stacked', scroller.querySelector('.grid .track')!.clientWidth < NARROWEST_TRACK);
}

function detailsOf(row: Row, attempts: ActualAttempt[]): HTMLElement[] {
  const fate = describeFate(row);
  const lines = [
    ...row.details,
    ...(fate ? [`It ${row.cutAt! > row.start ? 'is ' : ''}${fate}.`] : []),
    ...attempts.map((attempt) => describeAttempt(attempt, row)),
  ];
  return [
    element('strong', '', row.name),
    element('ul', '', ...lines.map((line) => element('li', '', ...prose(line)))),
  ];
}

/** A list box: the arrow keys move, and Enter or a click goes to the source. Space shows it and stays here. */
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
  const pick = (index: number, reveal: boolean, keepsFocus = false): void => {
    moveTo(index);
    editor.setState(Object.assign(choices, { selected: current }));
    drawn[current]?.scrollIntoView({ block: 'nearest' });
    const place = rows[current]?.place;
    if (reveal && place) editor.postMessage({ type: 'reveal', place, keepsFocus });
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
    pick(current + step, step === 0, event.key === ' ');
  });
  return list;
}

window.addEventListener('message', ({ data }: MessageEvent<Picture>) => {
  const shown = ({ subject, ...rest }: Picture): string => JSON.stringify([rest, subject?.id, subject?.choices]);
  const isSame = shown(data) === shown(picture);
  if (data.subject?.id !== choices.subject?.id) choices.selected = undefined;
  editor.setState(Object.assign(choices, { subject: data.subject }));
  picture = data;
  if (!isSame) draw();
});
window.addEventListener('resize', draw);
window.addEventListener('focus', () => {
  if (document.activeElement === document.body) document.getElementById('rows')?.focus({ preventScroll: true });
});
editor.postMessage('ready');
