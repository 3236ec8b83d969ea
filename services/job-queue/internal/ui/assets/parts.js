// The pieces that pages share.

import {h, svg} from './dom.js';
import {capital, moment, number, percent, word} from './format.js';

export const taskStates = ['succeeded', 'failed', 'killed', 'skipped', 'running', 'pending'];

export const sum = numbers => numbers.reduce((a, b) => a + b, 0);

// Each state has a shape as well as a colour.
export const marks = {
  succeeded: '✓', failed: '✕', killed: '■', skipped: '↷', running: '▶', pending: '·', queued: '○', starting: '▷', stopping: '□',
  lost: '?', unreachable: '?', subscribed: '✓', disconnected: '!', removed: '✕', paused: '‖', held: '‖',
  ready: '✓', cordoned: '‖', draining: '□', resting: '!', maintenance: '‖', inactive: '?', waiting: '○', missed: '!', refused: '✕', fired: '✓',
};

export const mark = state => h('span', {class: 'mark', 'aria-hidden': 'true'}, marks[state]);

export const badge = state => h('span', {class: `badge ${state}`}, mark(state), capital(state));

export function jobState({state, stopCause, held, endedAt}) {
  if (endedAt) return word(state);
  return stopCause !== 'STOP_CAUSE_UNSPECIFIED' ? 'stopping' : held ? 'held' : word(state);
}

export const link = (href, ...children) => h('a', {href}, children);

// step is a link that keeps its place, and the focus, while it leads nowhere.
export const step = (text, href, leads) => h('a', {class: 'button', href, 'aria-disabled': !leads && 'true'}, text);

export const time = at => at ? h('time', {datetime: at, title: at}, moment(at)) : '–';

export const quiet = (...children) => h('span', {class: 'quiet'}, children);

export const empty = (...children) => h('p', {class: 'empty'}, children);

export const notice = (...children) => h('p', {class: 'notice'}, children);

export const heading = (title, ...beside) => h('div', {class: 'heading'}, h('h1', {}, title), beside);

export const card = (title, tools, ...children) => h('section', {class: 'card', 'data-key': title, 'aria-label': title},
  h('header', {}, h('h2', {}, title), h('div', {class: 'tools'}, tools)), children);

// facts leaves out the names that have no value.
export const facts = values => h('dl', {class: 'facts'}, Object.entries(values).filter(([, value]) => value)
  .map(([name, value]) => h('div', {'data-key': name}, h('dt', {}, name), h('dd', {}, value))));

// table takes columns as {title, cell(row), numeric, minor}. A narrow screen leaves out the minor ones.
export function table(columns, rows, key) {
  const kind = column => ['numeric', 'minor'].filter(name => column[name]).join(' ');
  return h('div', {class: 'scroll'}, h('table', {},
    h('thead', {}, h('tr', {}, columns.map(column => h('th', {scope: 'col', class: kind(column)}, column.title)))),
    h('tbody', {}, rows.map(row => h('tr', {'data-key': key(row)},
      columns.map(column => h('td', {class: kind(column), 'data-title': column.title}, column.cell(row))))))));
}

// choices is a row of links, as [text, href, chosen].
export const choices = (label, options) => h('nav', {class: 'choices', 'aria-label': label},
  options.map(([text, href, chosen]) => h('a', {href, 'aria-current': chosen && 'true'}, text)));

// bar draws parts, as [class, fraction], end to end, with a tick at target.
export function bar(label, parts, target) {
  let x = 0;
  return svg('svg', {class: 'bar', role: 'img', 'aria-label': label},
    parts.map(([kind, part]) => {
      const rect = svg('rect', {class: kind, x: `${100 * x}%`, width: `${100 * part}%`, height: '100%'});
      x += part;
      return rect;
    }),
    target > 0 && svg('rect', {class: 'target', x: `${Math.min(100 * target, 99)}%`, width: 3, height: '100%'}));
}

export const gauge = (words, part, target) => h('div', {class: 'gauge'}, bar(percent(part), [['running', Math.min(part, 1)]], target), h('span', {}, words));

// pager steps through a list of the API's. The URL has the token of each page so far, so that one can step back.
export function pager(label, [back, on], tokens, next, to) {
  return (tokens.length > 0 || next) && h('nav', {class: 'tools pager', 'aria-label': label},
    step(back, to(tokens.slice(0, -1)), tokens.length > 0), step(on, to([...tokens, next]), next));
}

export const taskCount = job => sum(taskStates.map(state => job.counts[state]));

// progress gives each state a hundredth at least, so that a few failures among a million show.
export function progress(job) {
  // A pool's past workers say nothing of how it stands.
  const states = job.spec?.pool && !job.endedAt ? ['running', 'pending'] : taskStates;
  const counts = states.map(state => job.counts[state]);
  const widths = counts.map(count => count && Math.max(count, sum(counts) / 100));
  return bar(states.map((state, i) => `${number(counts[i])} ${state}`).join(', '), states.map((state, i) => [state, widths[i] / (sum(widths) || 1)]));
}

export function explain(error) {
  const lead = {403: 'You do not have access to this', 404: 'Not found', 429: 'Over a limit'}[error.status];
  return (lead ? `${lead}: ${error.message}` : capital(error.message)).replace(/\.?$/, '.');
}
