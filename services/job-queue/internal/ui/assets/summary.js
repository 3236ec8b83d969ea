// The top of a job's page: its facts, and why it waits.

import {address} from './api.js';
import {h} from './dom.js';
import {command} from './jobs.js';
import {card, facts, link, progress, quiet, table, time} from './parts.js';
import {poolFacts} from './pool.js';
import {capital, counted, duration, number, ranFor} from './format.js';

const parentsShown = 10;

const parents = ({parents, spec}) => [parents.slice(0, parentsShown).map((id, i) => [i > 0 && ', ', link(`/ui/jobs/${id}`, spec.after[i].job)]),
  parents.length > parentsShown && ` and ${number(parents.length - parentsShown)} more`];

const stopCauses = {STOP_CAUSE_MAX_FAILURES: 'It reached max_failures', STOP_CAUSE_LEASE_EXPIRED: 'Its lease ran out'};

export function summary(job, pool) {
  const {queue, priority, resources = {}, labels} = job.spec;
  const needs = [counted(resources.cpus, 'cpu'), resources.memory?.replace(/\d$/, '$&MiB'), resources.gpus && counted(resources.gpus, 'gpu')];
  const schedule = labels['tender.schedule'];
  return h('section', {class: 'card summary', 'aria-label': 'Summary'}, facts({
    Id: job.id, 'Submission id': job.submissionId && h('code', {}, job.submissionId),
    Queue: link(address('/ui/jobs', {queue}), queue), Owner: link(address('/ui/jobs', {owner: job.owner}), h('bdi', {}, job.owner)), Priority: String(priority),
    ...pool && poolFacts(pool), 'Each task': needs.filter(Boolean).join(', '), Submitted: time(job.submittedAt),
    'Ran for': ranFor(job), 'Idle before retries': job.idleTime && duration(1000 * parseFloat(job.idleTime)), Ended: time(job.endedAt), Stopped: stopCauses[job.stopCause],
    Held: job.held && job.endedAt && 'Also if it is retried', Skipped: job.skipReason, After: job.parents.length > 0 && parents(job), Workflow: job.workflow && link(`/ui/workflows/${job.workflow}`, 'Graph'),
    Schedule: schedule && link(`/ui/schedules/${encodeURIComponent(schedule)}`, schedule),
    Labels: Object.keys(labels).length > 0 && Object.entries(labels).map(([key, value]) =>
      h('a', {class: 'label', href: address('/ui/jobs', {label: `${key}=${value}`})}, h('bdi', {}, `${key}=${value}`))),
  }), command(job) && h('code', {class: 'command quiet'}, command(job).slice(0, 300)), progress(job));
}

export function why(job, agents) {
  return card('Why it waits', quiet(`${counted(job.counts.pending, 'task')} pending`), h('p', {class: 'lead'}, job.waitReason || 'No task waits.'),
    h('details', {}, h('summary', {}, 'Agent by agent'), agents.length ? table([
      {title: 'Agents', numeric: true, cell: group => number(group.count)},
      {title: 'Verdict', cell: group => capital(group.verdict)},
      {title: 'Such as', cell: group => group.hostnames.join(', ')},
    ], agents, group => group.verdict) : quiet('No agent has been judged.')));
}
