// Schedules: when each fires next, and what became of its past times.

import {address, get} from './api.js';
import {h} from './dom.js';
import {command} from './jobs.js';
import {badge, card, empty, facts, heading, link, pager, quiet, table, time} from './parts.js';
import {capital, counted, duration, number, word} from './format.js';

const pageSize = 50;
const jobsShown = 20;

const length = text => duration(1000 * parseFloat(text)).replace(/\.0| 0 \w+$/, '');

const times = ({cron, timeZone, every}) => cron ? [h('code', {}, cron), quiet(` ${timeZone}`)] : `Every ${length(every)}`;

const nextTime = schedule => schedule.paused ? badge('paused') : time(schedule.nextTime);

// A run that has fired stands as its jobs do, for as long as those are kept.
const outcome = run => [
  badge(word(run.state) === 'unspecified' ? word(run.outcome) : word(run.state)),
  run.reason && h('div', {class: 'quiet reason'}, capital(run.reason)),
];

function jobsOf({firstJobId, lastJobId, state}) {
  if (!firstJobId || word(state) === 'unspecified') return quiet(firstJobId ? 'Expired' : '–');
  return firstJobId === lastJobId ? link(`/ui/jobs/${firstJobId}`, `Job ${firstJobId}`) : link(`/ui/workflows/${firstJobId}`, `Jobs ${firstJobId} to ${lastJobId}`);
}

const scheduledAt = run => [time(run.scheduledAt), run.byHand && quiet(' by hand'),
  run.times > 1 && h('div', {class: 'quiet reason'}, `and ${counted(run.times - 1, 'more time')}, until `, time(run.through))];

export const schedulesPage = () => async query => {
  const tokens = query.getAll('page');
  const {schedules, nextPageToken} = await get('/v1/schedules', {pageSize, pageToken: tokens.at(-1)});
  return {title: 'Schedules', rest: 2000, content: [
    heading('Schedules'),
    h('section', {class: 'card'}, schedules.length ? table([
      {title: 'Schedule', cell: ({name}) => h('div', {class: 'name'}, link(`/ui/schedules/${name}`, name))},
      {title: 'Times', cell: times},
      {title: 'Last time', cell: ({lastRun}) => lastRun ? time(lastRun.through) : '–'},
      {title: 'Its outcome', cell: ({lastRun}) => lastRun ? outcome(lastRun) : '–'},
      {title: 'Next time', cell: nextTime},
      {title: 'Owner', cell: ({owner}) => h('bdi', {}, owner)},
    ], schedules, ({name}) => name) : empty('There are no schedules. Try ', h('code', {}, 'tender schedule set nightly job.yaml --cron @daily')),
    pager('Pages of schedules', ['Previous', 'Next'], tokens, nextPageToken, page => address('/ui/schedules', {page}))),
  ]};
};

export const schedulePage = ({id, here}) => async query => {
  const tokens = query.getAll('page');
  const [schedule, {runs, nextPageToken}] = await Promise.all([get(`/v1/schedules/${id}`), get(`/v1/schedules/${id}/runs`, {pageSize, pageToken: tokens.at(-1)})]);
  const {name, jobs, laterTimes} = schedule;
  return {title: name, rest: 2000, content: [
    heading(name, schedule.paused && badge('paused'), h('div', {class: 'tools'}, link(address('/ui/jobs', {label: `tender.schedule=${name}`}), 'Its jobs'))),
    h('section', {class: 'card', 'aria-label': 'Summary'}, facts({
      Times: times(schedule), Owner: h('bdi', {}, schedule.owner), Overlap: word(schedule.overlap), 'Catches up': length(schedule.catchUp),
      'Next times': !schedule.paused && [schedule.nextTime, ...laterTimes].map((at, i) => [i > 0 && ' · ', time(at)]),
    })),
    card('Runs', quiet('In your time zone'), runs.length ? table([
      {title: 'Scheduled for', cell: scheduledAt}, {title: 'Outcome', cell: outcome}, {title: 'Jobs', cell: jobsOf},
    ], runs, run => run.number) : empty('None of its times has come.'),
    pager('Pages of runs', ['Newer', 'Older'], tokens, nextPageToken, page => here({page}))),
    card('What it submits', jobs.length > jobsShown && quiet(`${jobsShown} of ${number(jobs.length)} jobs`), table([
      {title: 'Name', cell: spec => h('bdi', {}, spec.name || '–')},
      {title: 'Queue', cell: spec => spec.queue || 'default'},
      {title: 'Command', cell: spec => schedule.redacted ? quiet('Hidden from you') : h('code', {class: 'wrap'}, command({spec}).slice(0, 300))},
    ], jobs.slice(0, jobsShown), spec => spec.name)),
  ]};
};
