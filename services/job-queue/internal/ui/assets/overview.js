import {get} from './api.js';
import {h} from './dom.js';
import {clusterCharts, historyReader, resourcesOf, spanChoices} from './history.js';
import {jobTable, noJobsYet} from './jobs.js';
import {badge, bar, card, empty, facts, heading, link, notice, quiet} from './parts.js';
import {hasWork, queueTable} from './queues.js';
import {counted, number, percent, word} from './format.js';

const rowsShown = 6;

const troubles = {
  disconnected: 'No launcher is connected to Mesos. Running tasks go on, none starts, and the resources shown may be out of date.',
  removed: 'Mesos has removed this framework. Nothing starts until an admin runs “tender framework reset”.',
};

const part = (usage, of, field) => usage[of][field] / (usage.size[field] || 1);

const tile = (name, value, ...below) => h('div', {class: 'card tile'}, quiet(name), h('strong', {}, value), below);

function resourceTile(usage, {name, field, format}) {
  const others = usage.usedByOthers[field];
  return tile(name, [format(usage.used[field]), ' ', quiet(`of ${format(usage.size[field])}`)],
    bar(`${percent(part(usage, 'used', field))} used`, [['running', part(usage, 'used', field)], ['killed', part(usage, 'usedByOthers', field)]]),
    others > 0 && quiet(`and ${format(others)} by other frameworks`));
}

export function overviewPage(page) {
  const readHistory = historyReader();
  return async query => {
    const [{usage, queues, history}, framework, {jobs}] = await Promise.all([readHistory(query), get('/v1/framework'), get('/v1/jobs', {pageSize: rowsShown})]);
    const state = word(framework.state);
    const busy = queues.filter(hasWork).sort((a, b) => b.dominantShare - a.dominantShare || b.queue.pending - a.queue.pending);
    return {title: 'Overview', rest: 2000, content: [
      heading('Overview', spanChoices(history, page)),
      troubles[state] && notice(troubles[state]),
      h('section', {class: 'card', 'aria-label': 'Framework'}, facts({
        Framework: badge(state), Id: h('code', {}, framework.id), Master: framework.master && h('code', {}, framework.master),
        Mesos: framework.mesosVersion, Agents: link('/ui/agents', number(usage.agents)),
      })),
      h('div', {class: 'tiles'},
        tile('Running tasks', number(usage.running), quiet(`in ${counted(queues.filter(({queue}) => queue.running > 0).length, 'queue')}`),
          usage.onLostAgents > 0 && link('/ui/agents?state=lost', `${number(usage.onLostAgents)} of them on lost agents`)),
        tile('Pending tasks', number(usage.pending), quiet(`in ${counted(queues.filter(({queue}) => queue.pending > 0).length, 'queue')}`)),
        resourcesOf(usage).map(resource => resourceTile(usage, resource))),
      clusterCharts(history),
      card('Busiest queues', link('/ui/queues', 'All queues'), busy.length ? queueTable(busy.slice(0, rowsShown)) : empty('No queue has work.')),
      card('Latest jobs', link('/ui/jobs', 'All jobs'), jobs.length ? jobTable(jobs) : noJobsYet()),
    ]};
  };
}
