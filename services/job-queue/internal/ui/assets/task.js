// One task: its attempts, and the log of one of them.

import {h} from './dom.js';
import {badge, card, choices, empty, explain, notice, quiet, table, time} from './parts.js';
import {elapsed, number, word} from './words.js';

export function attempts(task, chosen, {here}) {
  return card('Attempts', [quiet(`Task ${number(task.index)}`), badge(word(task.state))],
    task.attempts.length ? table([
      {title: 'No.', cell: ({number}) =>
        h('a', {href: here({task: task.index, attempt: number}), 'aria-label': `Log of attempt ${number}`, 'aria-current': number === chosen.number && 'true'}, `#${number}`)},
      {title: 'State', cell: attempt => [badge(word(attempt.state)), h('div', {class: 'quiet reason'}, attempt.reason)]},
      {title: 'Agent', cell: attempt => attempt.hostname},
      {title: 'Assigned', numeric: true, cell: attempt => time(attempt.assignedAt)},
      {title: 'Ran for', numeric: true, cell: attempt => elapsed(attempt.startedAt, attempt.endedAt)},
    ], task.attempts.toReversed(), attempt => attempt.number) : empty('This task has had no attempt.'),
    task.retryAt && h('p', {class: 'quiet'}, 'The next attempt is due at ', time(task.retryAt), '.'));
}

export function logCard(log, task, {here}) {
  const streams = choices('Stream', ['stdout', 'stderr'].map(stream => [stream, here({stream}), stream === log.stream]));
  return card('Log', [quiet(`Task ${number(task.index)}, attempt ${log.attempt}`), streams],
    log.error && notice(explain(log.error)),
    log.tailOnly && notice('The sandbox cannot be read. This is the end of stderr, which Tender kept.'),
    log.cut && h('p', {class: 'quiet'}, 'This is the end of the log. ', h('code', {}, 'tender logs'), ' prints all of it.'),
    // The box is a reversed column, which the browser keeps at its end unless the user scrolls away.
    log.text ? h('div', {class: 'log', tabindex: 0, role: 'group', 'aria-label': log.stream, 'data-key': `${task.index} ${log.attempt} ${log.stream}`}, h('pre', {}, log.plain))
      : !log.error && empty(`Nothing has been written to ${log.stream}.`));
}
