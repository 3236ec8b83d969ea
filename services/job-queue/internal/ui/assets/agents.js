// The cluster's machines: what each has and runs, and why it may get no tasks.

import {get} from './api.js';
import {h} from './dom.js';
import {badge, choices, empty, gauge, heading, link, notice, quiet, sum, table, time} from './parts.js';
import {capital, counted, number, size, word} from './format.js';

const rowsShown = 200;
// The states, with those that most need a look first.
const states = ['lost', 'inactive', 'draining', 'resting', 'maintenance', 'cordoned', 'ready'];

async function readAgents() {
  const all = {agents: []};
  let page;
  do {
    page = await get('/v1/agents', {lost: true, pageSize: 1000, pageToken: page?.nextPageToken});
    [all.agents, all.stale] = [all.agents.concat(page.agents), page.stale];
  } while (page.nextPageToken);
  return all;
}

function reasons({id, state, lostAt, remoteRegion, cordon, restsUntil, maintenance, gatheringFor}) {
  return [
    lostAt && ['Missing from Mesos since ', time(lostAt), '.'],
    !id && 'Mesos has no agent on this host.',
    remoteRegion ? `Not offered: it is in the region ${remoteRegion}, and the master is not.`
      : word(state) === 'inactive' && 'Not offered: it has lost its connection to the master, or was deactivated.',
    cordon && ['Cordoned since ', time(cordon.since), cordon.reason ? [': ', h('bdi', {}, cordon.reason)] : '.'],
    word(state) === 'draining' && ['What still runs is killed at ', time(cordon.drainAt), '.'],
    restsUntil && ['In quarantine after repeated failures, until ', time(restsUntil), '.'],
    maintenance && ['Maintenance from ', time(maintenance.start), maintenance.end && [' until ', time(maintenance.end)], '.'],
    gatheringFor && ['Reserved for ', link(`/ui/jobs/${gatheringFor}`, `job ${gatheringFor}`), '.'],
  ].filter(Boolean).map(reason => h('div', {class: 'quiet reason'}, reason));
}

function resource(title, field, format) {
  return {title, cell({size: has, used, usedByOthers, lostAt}) {
    if (!has[field] || lostAt) return quiet(has[field] ? format(has[field]) : '–');
    return [gauge([format(used[field]), quiet(` of ${format(has[field])}`)], used[field] / has[field]),
      usedByOthers[field] > 0 && h('div', {class: 'quiet reason'}, `and ${format(usedByOthers[field])} by other frameworks`)];
  }};
}

function work({tasks, jobs, lostAt}) {
  const more = tasks - sum(jobs.map(job => job.tasks));
  if (!tasks) return quiet(lostAt ? '–' : 'Idle');
  return [lostAt ? `Had ${counted(tasks, 'task')}` : counted(tasks, 'task'), h('div', {class: 'quiet reason'},
    jobs.map((job, i) => [i > 0 && ', ', link(`/ui/jobs/${job.jobId}`, `job ${job.jobId}`), job.tasks > 1 && ` ×${number(job.tasks)}`]), more > 0 && ` and ${number(more)} more`)];
}

function traits({attributes, size: has, reserved}) {
  return [...Object.entries({...attributes, ...has.custom}).map(([name, value]) => `${name}:${value}`),
    has.diskMib > 0 && `disk ${size(has.diskMib)}`, ...Object.keys(reserved).map(role => `reserved for ${role}`)].filter(Boolean).join(', ');
}

function searchForm(text, {here, go}) {
  const onsubmit = event => {
    event.preventDefault();
    go(here({find: event.target.elements.find.value.trim()}));
  };
  return h('form', {class: 'tools', role: 'search', onsubmit},
    h('input', {name: 'find', value: text, 'aria-label': 'Host or attribute', placeholder: 'Host or attribute'}), h('button', {}, 'Find'));
}

export const agentsPage = page => async query => {
  const {agents, stale} = await readAgents();
  const [state, text] = [query.get('state'), query.get('find') ?? ''];
  const byState = Map.groupBy(agents.filter(agent => `${agent.hostname} ${traits(agent)}`.toLowerCase().includes(text.toLowerCase())), agent => word(agent.state));
  const present = [...new Set([...states, ...byState.keys()])].filter(name => byState.has(name) || name === state);
  const matching = present.filter(name => !state || name === state).flatMap(name => byState.get(name) ?? []);
  return {title: 'Agents', rest: 2000, content: [
    heading('Agents', choices('Agents shown', [['All', page.here({state: ''}), !state],
      ...present.map(name => [[`${capital(name)} `, h('b', {}, number(byState.get(name)?.length ?? 0))], page.here({state: name}), name === state])]), searchForm(text, page)),
    stale && notice('No launcher is connected to Mesos, so this may be out of date.'),
    h('section', {class: 'card'}, matching.length ? table([
      {title: 'Host', cell: agent => h('div', {class: 'name'}, h('b', {}, agent.hostname), h('span', {class: 'quiet', title: traits(agent)}, traits(agent)))},
      {title: 'State', cell: agent => [badge(word(agent.state)), reasons(agent)]},
      resource('CPUs', 'cpus', number), resource('Memory', 'memoryMib', size), ...agents.some(agent => agent.size.gpus > 0) ? [resource('GPUs', 'gpus', number)] : [],
      {title: 'Runs', cell: work},
    ], matching.slice(0, rowsShown), agent => `${agent.hostname} ${agent.id}`) : empty(agents.length ? 'No agent matches.' : 'No agent is known.'),
    matching.length > rowsShown && h('p', {class: 'quiet'}, `These are ${rowsShown} of ${number(matching.length)}. Find a host to see others.`)),
  ]};
};
