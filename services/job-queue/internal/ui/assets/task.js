// One task, and its attempts.

import {h} from './dom.js';
import {plain} from './log.js';
import {badge, card, empty, facts, link, quiet, table, time} from './parts.js';
import {duration, elapsed, number, size, word} from './format.js';

// The last line of stderr often says why an attempt failed.
const lastWords = ({stderrTail}) => plain(stderrTail).trim().split('\n').at(-1).slice(0, 120);

export function attempts(task, chosen, {here}) {
  const detail = (...children) => h('div', {class: 'quiet reason'}, children);
  const logOf = ({number}, stream) => here({task: task.index, attempt: number, ...stream && {stream}});
  return card('Attempts', [quiet(`Task ${number(task.index)}`), badge(word(task.state))],
    Object.keys(task.parameters).length > 0 && facts(task.parameters),
    task.retryAt && h('p', {class: 'quiet'}, 'The next attempt is due at ', time(task.retryAt), '.'),
    task.attempts.length ? table([
      {title: 'No.', cell: attempt =>
        h('a', {href: logOf(attempt), 'aria-label': `Log of attempt ${attempt.number}`, 'aria-current': attempt === chosen && 'true'}, `#${attempt.number}`)},
      {title: 'State', cell: attempt =>
        [badge(word(attempt.state)), detail(attempt.reason, lastWords(attempt) && link(logOf(attempt, 'stderr'), lastWords(attempt)))]},
      {title: 'Agent', cell: ({hostname, ports}) => [hostname, ports.length > 0 && detail(ports.length > 1 ? 'ports ' : 'port ', ports.join(', '))]},
      {title: 'Assigned', numeric: true, minor: true, cell: attempt => time(attempt.assignedAt)},
      {title: 'Ran for', numeric: true, cell: attempt => [elapsed(attempt.startedAt, attempt.endedAt), attempt.peakMemoryBytes > 0 &&
        detail(`${size(attempt.peakMemoryBytes / 1024 ** 2)} at most, ${duration(1000 * parseFloat(attempt.cpuTime ?? 0))} of CPU`)]},
    ], task.attempts.toReversed(), attempt => attempt.number) : empty('This task has had no attempt.'));
}
