// The cluster's past use, which the overview and the usage page chart.

import {get} from './api.js';
import {chart} from './chart.js';
import {h} from './dom.js';
import {card, choices} from './parts.js';
import {compact, number, percent, size} from './format.js';

const spans = new Map([['15m', 900], ['1h', 3600], ['6h', 21600], ['24h', 86400]]);
const sampleInterval = 15_000;

const resources = [
  {name: 'CPUs', field: 'cpus', format: number},
  {name: 'Memory', field: 'memoryMib', format: size},
  {name: 'GPUs', field: 'gpus', format: number},
];

export const resourcesOf = usage => resources.filter(({field}) => field !== 'gpus' || usage.size.gpus > 0);

// While no launcher is connected, a sample only repeats what was last seen.
export const isKnown = sample => !sample.stale && sample.agents > 0;

// historyReader returns a function that gives the present usage, and the samples of the URL's span.
export function historyReader() {
  let past;
  return async query => {
    const span = spans.get(query.get('span')) ?? spans.get('1h');
    if (past?.span !== span || Date.now() - past.readAt > sampleInterval) {
      past = {span, readAt: Date.now(), ...await get('/v1/usage/history', {span: `${span}s`})};
    }
    const {usage, queues} = await get('/v1/usage');
    return {usage, queues, history: {samples: [...past.samples, usage], span: 1000 * span, step: 1000 * parseFloat(past.step)}};
  };
}

export const spanChoices = (history, {here}) => h('div', {class: 'tools'},
  choices('Time shown', [...spans].map(([name, seconds]) => [name, here({span: name}), 1000 * seconds === history.span])));

export function clusterCharts(history) {
  const use = ({name, field}) => ({name, value: sample => isKnown(sample) ? sample.used[field] / (sample.size[field] || 1) : undefined});
  return h('div', {class: 'pair'},
    card('Use of the cluster', null, chart(history, resourcesOf(history.samples.at(-1)).map(use), percent, 1)),
    card('Backlog', null, chart(history, [
      {name: 'Pending tasks', value: sample => Number(sample.pending)}, {name: 'Running tasks', value: sample => Number(sample.running)},
    ], compact)));
}
