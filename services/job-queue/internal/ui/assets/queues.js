import {address, get} from './api.js';
import {h} from './dom.js';
import {badge, gauge, heading, link, notice, quiet, table} from './parts.js';
import {number, percent, size} from './format.js';

export const hasWork = ({queue}) => queue.running > 0 || queue.pending > 0;

function quota({resource, used, limit}) {
  const format = resource === 'mem' || resource === 'disk' ? size : number;
  return gauge([format(used), quiet(` of ${format(limit)} ${resource}`)], limit ? used / limit : 1);
}

function share(usage) {
  const {queue: {paused, share}, dominantShare} = usage;
  const due = share?.due ?? 0;
  return [paused && badge('paused'), hasWork(usage) ? gauge([percent(dominantShare), quiet(` · due ${percent(due)}`)], dominantShare, due) : !paused && quiet('Idle')];
}

export function queueTable(shown) {
  return table([
    {title: 'Queue', cell: ({queue}) => h('div', {class: 'name'},
      link(address('/ui/jobs', {queue: queue.name}), queue.name), queue.role !== '*' && quiet(`role ${queue.role}`))},
    {title: 'Priority', numeric: true, cell: ({queue}) => queue.priority},
    {title: 'Weight', numeric: true, cell: ({queue}) => queue.weight},
    {title: 'Running', numeric: true, cell: ({queue}) => number(queue.running)},
    {title: 'Pending', numeric: true, cell: ({queue}) => [number(queue.pending), queue.maxPending > 0 && quiet(` of ${number(queue.maxPending)}`)]},
    {title: 'Share of the cluster', cell: share},
    {title: 'Quota', cell: ({quotas}) => quotas.length ? quotas.map(quota) : quiet('None')},
  ], shown, ({queue}) => queue.name);
}

export const queuesPage = () => async () => {
  const {usage, queues} = await get('/v1/usage');
  return {title: 'Queues', rest: 2000, content: [
    heading('Queues'),
    usage.stale && notice('No launcher is connected to Mesos, so shares and quotas may be out of date.'),
    h('section', {class: 'card'}, queueTable(queues.toSorted((a, b) => b.queue.priority - a.queue.priority))),
    h('p', {class: 'quiet'}, 'A queue’s share is the largest part that it holds of any one resource. The tick marks what it is due: what priorities, weights and quotas give it ',
      'among the queues that have tasks to start. What a paused queue or a quota leaves goes to the others. ', link('/ui/usage', 'Shares over time')),
  ]};
};
