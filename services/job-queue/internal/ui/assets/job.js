import {actions} from './actions.js';
import {address, get} from './api.js';
import {h} from './dom.js';
import {grid, readWindow} from './grid.js';
import {command, jobName} from './jobs.js';
import {Log} from './log.js';
import {badge, card, empty, facts, heading, jobState, link, notice, progress, quiet, table, time} from './parts.js';
import {attempts, logCard} from './task.js';
import {neighbours, timeline} from './timeline.js';
import {capital, counted, elapsed, number, word} from './format.js';

const parentsShown = 10;

const parents = ({parents, spec}) => [parents.slice(0, parentsShown).map((id, i) => [i > 0 && ', ', link(`/ui/jobs/${id}`, spec.after[i].job)]),
  parents.length > parentsShown && ` and ${number(parents.length - parentsShown)} more`];

const stopCauses = {STOP_CAUSE_MAX_FAILURES: 'It reached max_failures', STOP_CAUSE_LEASE_EXPIRED: 'Its lease ran out'};

// pruned drops the fields that the API fills with their zero.
function pruned(value) {
  if (typeof value !== 'object') return value;
  if (Array.isArray(value)) return value.map(pruned);
  const isSet = field => typeof field === 'object' ? Object.keys(field).length > 0 : field && !/^[A-Z]+_UNSPECIFIED$/.test(field);
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, name === 'env' || name === 'labels' ? field : pruned(field)])
    .filter(([, field]) => isSet(field)));
}

function poolFacts({job, workers, cpus, leaseEndsAt}) {
  const {workers: size, totalCpus} = job.spec.pool;
  return {
    Pool: size === undefined ? `${number(cpus)} of ${counted(totalCpus, 'cpu')}, in ${counted(workers, 'worker')}` : `${number(workers)} of ${counted(size, 'worker')}`,
    'Lease ends': leaseEndsAt && !job.endedAt && time(leaseEndsAt),
  };
}

function summary(job, pool) {
  const {queue, priority, resources = {}, labels} = job.spec;
  const needs = [counted(resources.cpus, 'cpu'), resources.memory?.replace(/\d$/, '$&MiB'), resources.gpus && counted(resources.gpus, 'gpu')];
  return h('section', {class: 'card summary', 'aria-label': 'Summary'}, facts({
    Id: job.id, 'Submission id': job.submissionId && h('code', {}, job.submissionId),
    Queue: link(address('/ui/jobs', {queue}), queue), Owner: link(address('/ui/jobs', {owner: job.owner}), h('bdi', {}, job.owner)), Priority: String(priority),
    ...pool && poolFacts(pool), 'Each task': needs.filter(Boolean).join(', '), Submitted: time(job.submittedAt),
    'Ran for': job.startedAt && elapsed(job.startedAt, job.endedAt), Ended: job.endedAt && time(job.endedAt), Stopped: stopCauses[job.stopCause],
    Skipped: job.skipReason, After: job.parents.length > 0 && parents(job),
    Labels: Object.keys(labels).length > 0 && Object.entries(labels).map(([key, value]) =>
      h('a', {class: 'label', href: address('/ui/jobs', {label: `${key}=${value}`})}, h('bdi', {}, `${key}=${value}`))),
  }), command(job) && h('code', {class: 'command quiet'}, command(job).slice(0, 300)), progress(job));
}

function why(job, agents) {
  return card('Why it waits', quiet(`${counted(job.counts.pending, 'task')} pending`), h('p', {class: 'lead'}, job.waitReason),
    agents.length > 0 && h('details', {}, h('summary', {}, 'Agent by agent'), table([
      {title: 'Agents', numeric: true, cell: group => number(group.count)},
      {title: 'Verdict', cell: group => capital(group.verdict)},
      {title: 'Such as', cell: group => group.hostnames.join(', ')},
    ], agents, group => group.verdict)));
}

// attemptsReader returns a function that takes a run of the grid's tasks, and gives them with their
// attempts. It asks only if their states have changed, since attempts are many and can be large.
function attemptsReader(view) {
  let known, tasks;
  return async (job, run, state) => {
    if (!run.some(task => task.attempts.length)) return run;
    const version = JSON.stringify([run, job.redacted]);
    if (version !== known) ({tasks} = await get(`/v1/jobs/${job.id}/tasks`, {state, view, first: run[0].index, pageSize: run.length}));
    known = version;
    return tasks;
  };
}

export function jobPage(page) {
  const [readRows, readWhole] = [attemptsReader('brief'), attemptsReader()];
  let shown, chosen, log;
  page.signal.addEventListener('abort', () => log?.close());

  // The URL's task, or else the one that was shown, so that the choice does not jump about,
  // or else the most telling.
  async function choose(id, asked, tasks) {
    const find = index => tasks.find(task => task.index === index);
    const inState = state => tasks.find(task => word(task.state) === state);
    if (asked === null) return find(chosen) ?? inState('running') ?? inState('failed') ?? tasks[0];
    return find(Number(asked)) ?? (await get(`/v1/jobs/${id}/tasks`, {first: asked, view: 'states', pageSize: 1})).tasks.find(task => task.index === Number(asked));
  }

  async function readLog(id, task, attempt, stream) {
    const path = `/v1/jobs/${id}/tasks/${task.index}/log`;
    if (log?.path !== path || log.attempt !== attempt.number || log.stream !== stream) {
      log?.close();
      log = new Log(path, attempt.number, stream);
    }
    await log.catchUp(Boolean(attempt.endedAt));
  }

  return async (query, caller) => {
    const {job, agents} = await get(`/v1/jobs/${page.id}/why`);
    const pool = job.spec.pool && await get(`/v1/pools/${job.id}`);
    shown = await readWindow(job, query.get('state'), Number(query.get('first')) || 0, shown);
    const choice = await choose(job.id, query.get('task'), shown.tasks);
    chosen = choice?.index;
    const [rows, [task]] = await Promise.all([readRows(job, neighbours(shown.tasks, chosen), shown.state), choice ? readWhole(job, [choice]) : []]);
    const attempt = task?.attempts.find(({number}) => number === Number(query.get('attempt'))) ?? task?.attempts.at(-1);
    if (attempt && !job.redacted) await readLog(job.id, task, attempt, query.get('stream') ?? 'stdout');
    return {title: jobName(job), rest: job.endedAt && log?.answered !== false ? 5000 : 1000, content: [
      heading(h('bdi', {}, jobName(job)), h('span', {id: 'state', role: 'status'}, badge(jobState(job))), actions(job, await caller, page)),
      job.warnings.map(warning => notice(capital(warning))),
      summary(job, pool),
      job.waitReason && why(job, agents),
      grid(job, shown, chosen, page),
      !task && query.has('task') && notice(`This job has no task ${query.get('task')}.`),
      task && h('div', {class: 'pair', 'data-key': 'task'}, timeline(rows, chosen, page), attempts(task, attempt, page)),
      attempt && (job.redacted ? card('Log', null, empty('Only the job’s owner and admins read its logs.')) : logCard(log, task, page)),
      h('details', {class: 'card'}, h('summary', {}, 'Spec'),
        job.redacted && notice('This is an outline. Only the job’s owner and admins see its command, environment and files.'),
        h('pre', {}, JSON.stringify(pruned(job.spec), null, 2))),
    ]};
  };
}
