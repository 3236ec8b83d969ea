import {address, get} from './api.js';
import {h} from './dom.js';
import {badge, choices, empty, heading, jobState, link, notice, pager, progress, quiet, table, taskCount, time} from './parts.js';
import {capital, counted, number, ranFor} from './format.js';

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
  {title: 'Ran for', numeric: true, minor: true, cell: ranFor},
], jobs, job => job.id);

// The form is made anew when its key changes: when a link or Back has changed the filters.
function filterForm(filters, problems, queues, key, apply) {
  const field = (name, title, control) => h('div', {class: 'field', 'data-key': name}, h('label', {}, title, control),
    problems[name] && h('div', {class: 'problem', id: `problem-${name}`, role: 'alert'}, capital(problems[name])));
  const marked = name => ({name, 'aria-invalid': problems[name] && 'true', 'aria-describedby': problems[name] && `problem-${name}`});
  const input = (name, value, placeholder, size) => field(name, capital(name), h('input', {...marked(name), value, placeholder, size}));
  const select = (name, values, text) => field(name, capital(name),
    h('select', {...marked(name), onchange: event => event.target.form.requestSubmit()}, h('option', {value: ''}, 'All'),
      [...new Set([...values, String(filters[name] ?? '')].filter(Boolean))].map(value => h('option', {value, 'data-key': value, selected: value === String(filters[name])}, text(value)))));
  const onsubmit = event => {
    event.preventDefault();
    const fields = new FormData(event.target);
    const typed = Object.fromEntries(['name', 'queue', 'owner', 'since', 'label'].map(name => [name, fields.getAll(name).map(text => text.trim())]));
    apply({...filters, ...typed, state: fields.get('state').split(',')});
  };
  return h('form', {class: 'tools filters', role: 'search', 'data-key': key, onsubmit},
    input('name', filters.name, 'any part', 12),
    select('state', [...states, 'queued,running', 'failed,killed'], value => capital(value.replaceAll(',', ' or '))),
    select('queue', queues.map(queue => queue.name), String),
    input('owner', filters.owner, '', 8),
    (filters.label.length ? filters.label : ['']).map(value => input('label', value, 'key or key=value', 13)),
    input('since', filters.since, '24h', 5),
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

function filtersOf(query) {
  const single = ['name', 'queue', 'owner', 'since', 'until', 'held'].map(name => [name, query.get(name)]);
  return {...Object.fromEntries(single), state: query.getAll('state').map(state => state.toLowerCase()), label: query.getAll('label')};
}

// readJobs gives a filter's problems by field, and throws any other refusal.
async function readJobs(filters, pageToken) {
  try {
    return {problems: {}, ...await get('/v1/jobs', {...filters, pageSize, pageToken})};
  } catch (error) {
    if (!error.problems) throw error;
    return {problems: error.problems, jobs: []};
  }
}

export function jobsPage({go}) {
  let queues, inForm, forms = 0;
  const apply = filters => go(inForm = address('/ui/jobs', filters));
  return async (query, caller) => {
    const [filters, tokens] = [filtersOf(query), query.getAll('page')];
    const newest = address('/ui/jobs', filters);
    if (newest !== inForm) [inForm, forms] = [newest, forms + 1];
    queues ??= (await get('/v1/queues')).queues;
    const {jobs, nextPageToken, problems} = await readJobs(filters, tokens.at(-1));
    const form = filterForm(filters, problems, queues, forms, apply);
    const cause = Object.keys(problems).length ? 'A filter cannot be used. ' : 'No job matches. ';
    const none = query.size ? empty(cause, link('/ui/jobs', 'Clear the filters')) : noJobsYet();
    const views = [['All', {}], ['My jobs', {owner: (await caller).name}], ['Held', {held: true}], ['Spark drivers', {label: 'tender.spark'}]]
      .map(([name, view]) => [name, address('/ui/jobs', view), address('/ui/jobs', view) === newest]);
    return {title: 'Jobs', rest: 2000, content: [
      heading('Jobs', choices('Jobs shown', views), openForm(go)),
      h('section', {class: 'card'},
        h('header', {}, form),
        Object.entries(problems).filter(([name]) => !form.elements.namedItem(name)).map(([name, problem]) => notice(`${name}: ${problem}`)),
        jobs.length ? jobTable(jobs) : none,
        pager('Pages of jobs', ['Newer', 'Older'], tokens, nextPageToken, page => address('/ui/jobs', {...filters, page}))),
    ]};
  };
}
