import {address, get} from './api.js';
import {h} from './dom.js';
import {badge, choices, empty, heading, jobState, link, progress, quiet, step, table, taskCount, time} from './parts.js';
import {capital, counted, elapsed, number} from './format.js';

const pageSize = 50;
const states = ['queued', 'running', 'succeeded', 'failed', 'killed', 'skipped'];

// A name of blanks would leave nothing to click on.
const isNamed = job => /[^\s\p{Default_Ignorable_Code_Point}]/u.test(job.spec.name);

export const jobName = job => isNamed(job) ? job.spec.name : `Job ${job.id}`;

export const noJobsYet = () => empty('There are no jobs yet. Try ', h('code', {}, 'tender run -- echo hello'));

const quoted = arg => /^[\w@%+=:,./-]+$/.test(arg) ? arg : `'${arg.replaceAll("'", "'\\''")}'`;

export const command = ({spec}) => (spec.command.trim() || spec.args.map(quoted).join(' ')).replaceAll('\n', ' ↵ ');

function standing(job) {
  const {spec, counts, endedAt} = job;
  if (spec.pool) return endedAt ? quiet('Pool') : [quiet('Pool of '), counted(counts.running, 'worker'), counts.pending > 0 && `, ${number(counts.pending)} pending`];
  return [number(counts.succeeded), quiet(` of ${number(taskCount(job))}`), counts.failed > 0 && `, ${number(counts.failed)} failed`];
}

export const jobTable = jobs => table([
  {title: 'Id', numeric: true, minor: true, cell: job => quiet(job.id)},
  {title: 'Job', cell: job => h('div', {class: 'name'},
    link(`/ui/jobs/${job.id}`, h('bdi', {}, jobName(job))),
    (job.submissionId || !isNamed(job)) && h('code', {}, job.submissionId || command(job).slice(0, 100)),
    job.waitReason && job.counts.running === 0 && quiet(job.waitReason))},
  {title: 'State', cell: job => badge(jobState(job))},
  {title: 'Progress', cell: job => h('div', {class: 'gauge'}, progress(job), h('span', {}, standing(job)))},
  {title: 'Queue', cell: job => job.spec.queue},
  {title: 'Owner', cell: job => h('bdi', {}, job.owner)},
  {title: 'Submitted', numeric: true, cell: job => time(job.submittedAt)},
  {title: 'Ran for', numeric: true, minor: true, cell: job => elapsed(job.startedAt, job.endedAt)},
], jobs, job => job.id);

// The form is made anew when its key changes: when a link or Back has changed the filters.
function filterForm(filters, queues, key, apply) {
  const select = (name, values, text) => h('label', {}, capital(name),
    h('select', {name, onchange: event => event.target.form.requestSubmit()}, h('option', {value: ''}, 'All'),
      values.map(value => h('option', {value, 'data-key': value, selected: value === filters[name]}, text(value)))));
  const onsubmit = event => {
    event.preventDefault();
    const fields = new FormData(event.target);
    apply({state: fields.get('state'), queue: fields.get('queue'), owner: fields.get('owner').trim(), label: fields.getAll('label').map(label => label.trim())});
  };
  return h('form', {class: 'tools', role: 'search', 'data-key': key, onsubmit},
    select('state', states, capital),
    select('queue', [...new Set([...queues.map(queue => queue.name), filters.queue].filter(Boolean))], String),
    h('label', {}, 'Owner', h('input', {name: 'owner', value: filters.owner, size: 10})),
    (filters.label.length ? filters.label : ['']).map(value => h('label', {}, 'Label', h('input', {name: 'label', value, placeholder: 'key or key=value'}))),
    h('button', {}, 'Filter'));
}

function openForm(go) {
  const onsubmit = event => {
    event.preventDefault();
    go(`/ui/jobs/${encodeURIComponent(new FormData(event.target).get('id').trim())}`);
  };
  return h('form', {class: 'tools', onsubmit},
    h('input', {name: 'id', required: true, pattern: '\\s*[\\w\\-]+\\s*', 'aria-label': 'Job id or submission id', placeholder: 'Job or submission id'}),
    h('button', {}, 'Open'));
}

export function jobsPage({go}) {
  let queues, inForm, forms = 0;
  const apply = filters => go(inForm = address('/ui/jobs', filters));
  return async (query, caller) => {
    const filters = {state: query.get('state')?.toLowerCase(), queue: query.get('queue'), owner: query.get('owner'), label: query.getAll('label')};
    const newest = address('/ui/jobs', filters);
    if (newest !== inForm) [inForm, forms] = [newest, forms + 1];
    queues ??= (await get('/v1/queues')).queues;
    const {jobs, nextPageToken} = await get('/v1/jobs', {...filters, pageSize, pageToken: query.get('page')});
    const none = query.size ? empty('No job matches. ', link('/ui/jobs', 'Clear the filters')) : noJobsYet();
    const views = [['All', {}], ['My jobs', {owner: (await caller).name}], ['Spark drivers', {label: 'tender.spark'}]]
      .map(([name, view]) => [name, address('/ui/jobs', view), address('/ui/jobs', view) === newest]);
    return {title: 'Jobs', rest: 2000, content: [
      heading('Jobs', choices('Jobs shown', views), openForm(go)),
      h('section', {class: 'card'},
        h('header', {}, filterForm(filters, queues, forms, apply)),
        jobs.length ? jobTable(jobs) : none,
        h('nav', {class: 'tools pager', 'aria-label': 'Pages of jobs'},
          step('Newest', newest, query.has('page')),
          step('Older', address('/ui/jobs', {...filters, page: nextPageToken}), nextPageToken))),
    ]};
  };
}
