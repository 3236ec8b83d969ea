// The attempts of the chosen task and its neighbours, on one axis of time.

import {axis} from './axis.js';
import {h, svg} from './dom.js';
import {card, empty, mark, quiet} from './parts.js';
import {duration, elapsed, number, word} from './format.js';

const rowsShown = 10;

const hasBegun = task => task.attempts.length > 0;

export function neighbours(tasks, chosen) {
  const begun = tasks.filter(hasBegun);
  const at = Math.max(0, begun.findIndex(task => task.index === chosen));
  return begun.slice(at - at % rowsShown).slice(0, rowsShown);
}

export function timeline(tasks, chosen, {here}) {
  const rows = tasks.filter(hasBegun);
  if (!rows.length) return card('Timeline', null, empty('None of these tasks has started.'));

  const span = (from, {endedAt}) => [Date.parse(from), Math.max(Date.parse(from), endedAt ? Date.parse(endedAt) : Date.now())];
  const time = axis(rows.flatMap(task => task.attempts).map(attempt => span(attempt.assignedAt, attempt)));
  const words = attempt => `Attempt ${attempt.number} on ${attempt.hostname}: ${word(attempt.state)}, ${elapsed(attempt.assignedAt, attempt.endedAt)}`;
  const draw = attempt => svg('g', {}, svg('title', {}, words(attempt)),
    time.bar(word(attempt.state), span(attempt.assignedAt, attempt), 7, 2),
    attempt.startedAt && time.bar(word(attempt.state), span(attempt.startedAt, attempt), 2, 12));

  return card('Timeline', quiet(duration(time.busy)), h('div', {class: 'timeline'},
    rows.map(task => h('a', {href: here({task: task.index, attempt: ''}), 'data-key': task.index, 'aria-current': task.index === chosen && 'true'},
      h('span', {}, `Task ${number(task.index)}`),
      svg('svg', {role: 'img', 'aria-label': task.attempts.map(words).join('. ')}, time.breaks(), task.attempts.map(draw)),
      h('span', {}, task.attempts.slice(-4).map(attempt => h('span', {class: word(attempt.state)}, mark(word(attempt.state))))))),
    time.labels()));
}
