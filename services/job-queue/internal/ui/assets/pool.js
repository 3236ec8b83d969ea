// What a job's page has besides, if the job is a pool.

import {get} from './api.js';
import {h} from './dom.js';
import {badge, card, empty, pager, table, time} from './parts.js';
import {counted, elapsed, number, word} from './format.js';

export function poolFacts({job, workers, cpus, leaseEndsAt}) {
  const {workers: size, totalCpus} = job.spec.pool;
  return {
    Pool: size === undefined ? `${number(cpus)} of ${counted(totalCpus, 'cpu')}, in ${counted(workers, 'worker')}` : `${number(workers)} of ${counted(size, 'worker')}`,
    'Lease ends': leaseEndsAt && !job.endedAt && time(leaseEndsAt),
  };
}

export async function workersCard(job, chosen, tokens, {here}) {
  const {workers, nextPageToken} = await get(`/v1/pools/${job.id}/workers`, {pageSize: 25, pageToken: tokens.at(-1)});
  return card('Workers', null, workers.length ? table([
    {title: 'Worker', cell: ({id, index}) => h('a', {href: here({task: index, attempt: ''}), 'aria-current': index === chosen && 'true'}, id)},
    {title: 'State', cell: ({attempt}) => badge(word(attempt.state))},
    {title: 'Agent', cell: ({attempt}) => attempt.hostname},
    {title: 'Ports', cell: ({attempt}) => attempt.ports.join(', ') || '–'},
    {title: 'CPUs', numeric: true, cell: ({resources}) => number(resources.cpus)},
    {title: 'Up for', numeric: true, cell: ({attempt}) => elapsed(attempt.startedAt)},
  ], workers, worker => worker.id) : empty('It has no worker now.'),
  pager('Pages of workers', ['Previous', 'Next'], tokens, nextPageToken, workers => here({workers})));
}
