// Use and shares over time.

import {get, remembering} from './api.js';
import {chart} from './chart.js';
import {h} from './dom.js';
import {clusterCharts, historyReader, isKnown, spanChoices} from './history.js';
import {card, choices, empty, gauge, heading, notice, quiet, sum, table} from './parts.js';
import {capital, number, percent} from './format.js';

const queuesShown = 12;
const rowsShown = 100;
const reportInterval = 30_000;

function shareCharts(history) {
  const weight = name => sum(history.samples.map(({shares}) => Object.hasOwn(shares, name) ? Math.max(shares[name].held, shares[name].due) : 0));
  const names = [...new Set(history.samples.flatMap(({shares}) => Object.keys(shares)))].sort((a, b) => weight(b) - weight(a)).slice(0, queuesShown).sort();
  const figure = (name, field) => sample => isKnown(sample) ? sample.shares[name]?.[field] ?? 0 : undefined;
  if (!names.length) return card('Shares', null, empty('No queue has had work in this time.'));
  return h('div', {class: 'pair', 'data-key': 'shares'}, names.map(name => card(`Share of ${name}`, null,
    chart(history, [{name: 'Held', value: figure(name, 'held')}, {name: 'Due', value: figure(name, 'due')}], percent, 1))));
}

function reportCard({rows, refusal}, since, by, {here, go}) {
  const hours = value => number(Math.round(100 * value) / 100);
  const total = sum(rows.map(row => row.cpuHours));
  const onsubmit = event => {
    event.preventDefault();
    go(here({by: `label:${event.target.elements.key.value.trim()}`}));
  };
  return card('Hours held', [
    choices('Summed by', ['queue', 'owner'].map(name => [`By ${name}`, here({by: name}), name === by])),
    h('form', {class: 'tools', onsubmit}, h('label', {}, 'By label', h('input', {name: 'key', required: true, size: 10, placeholder: 'key', value: by.split('label:')[1]}))),
    choices('Time summed', ['1d', '7d', '30d', '365d'].map(name => [name, here({since: name}), name === since])),
  ], refusal ? notice(refusal) : rows.length ? table([
    {title: capital(by.replace(':', ' ')), cell: row => row.name ? h('bdi', {}, row.name) : quiet('None')},
    {title: 'CPU hours', cell: row => gauge(hours(row.cpuHours), row.cpuHours / (total || 1))},
    {title: 'Memory GiB hours', numeric: true, cell: row => hours(row.memoryGibHours)},
    {title: 'GPU hours', numeric: true, cell: row => hours(row.gpuHours)},
  ], rows.slice(0, rowsShown), row => row.name) : empty('Nothing has run in this time.'),
  rows.length > rowsShown && h('p', {class: 'quiet'}, `These are ${rowsShown} of ${number(rows.length)}. `, h('code', {}, 'tender report'), ' lists all.'));
}

export function usagePage(page) {
  const readHistory = historyReader();
  const readReport = remembering(asked => get('/v1/usage/report', asked).catch(error => {
    if (error.status !== 400) throw error;
    return {rows: [], refusal: error.message};
  }));
  return async query => {
    const asked = {since: query.get('since') ?? '7d', by: query.get('by') ?? 'queue'};
    const [{history}, report] = await Promise.all([readHistory(query), readReport([asked, Math.floor(Date.now() / reportInterval)], asked)]);
    return {title: 'Usage', rest: 5000, content: [
      heading('Usage', spanChoices(history, page)),
      clusterCharts(history),
      shareCharts(history),
      reportCard(report, asked.since, asked.by, page),
    ]};
  };
}
