// A window on a job's tasks. Its cost does not depend on the job's size.

import {get} from './api.js';
import {h} from './dom.js';
import {card, choices, empty, mark, marks, quiet, step, taskCount, taskStates} from './parts.js';
import {capital, counted, number, word} from './format.js';

export const windowSize = 200;
// A filtered page may be empty and not the last. This many look through a million tasks.
const maxSearches = 50;

// readWindow returns last, the window that it gave before, if that cannot have changed. Ended
// jobs and succeeded tasks stay as they are, and the search for those can be long.
export async function readWindow(job, state, first, last) {
  const version = job.endedAt ?? (state === 'succeeded' ? job.counts.succeeded : NaN);
  if (last?.version === version && last.state === state && last.first === first) return last;
  let page = {tasks: []}, searches = 0;
  do page = await get(`/v1/jobs/${job.id}/tasks`, {state, first, view: 'states', pageSize: windowSize, pageToken: page.nextPageToken});
  while (!page.tasks.length && page.nextPageToken && ++searches < maxSearches);
  return {version, state, first, tasks: page.tasks, more: Boolean(page.nextPageToken)};
}

const tries = task => task.attempts.at(-1)?.number ?? 0;

function move(event) {
  const cells = [...event.currentTarget.children];
  const at = cells.indexOf(event.target);
  const columns = cells.filter(cell => cell.offsetTop === cells[0].offsetTop).length;
  const to = {ArrowLeft: at - 1, ArrowRight: at + 1, ArrowUp: at - columns, ArrowDown: at + columns, Home: 0, End: cells.length - 1}[event.key];
  if (to === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  if (!cells[to]) return;
  [event.target.tabIndex, cells[to].tabIndex] = [-1, 0];
  cells[to].focus();
}

// The grid is one stop for Tab, and the arrows move within it.
function cells(tasks, chosen, {here, go}) {
  const focused = Number(document.activeElement.closest('.grid > *')?.dataset.key);
  const stop = [focused, chosen, tasks[0].index].find(index => tasks.some(task => task.index === index));
  return h('div', {class: 'grid', role: 'listbox', 'aria-label': 'Tasks', onkeydown: move}, tasks.map(task => {
    const {index, state} = task;
    const label = `Task ${index}: ${word(state)}, ${counted(tries(task), 'attempt')}`;
    return h('button', {
      class: `${word(state)}${tries(task) > 1 ? ' retried' : ''}`, role: 'option', 'data-key': index, title: label, 'aria-label': label,
      'aria-selected': String(index === chosen), tabindex: index === stop ? 0 : -1, onclick: () => go(here({task: index, attempt: ''})),
    }, marks[word(state)]);
  }));
}

function jumpForm(count, {here, go}) {
  const onsubmit = event => {
    event.preventDefault();
    const task = event.target.elements.task.valueAsNumber;
    go(here({task, first: task - task % windowSize, state: '', attempt: ''}));
  };
  return h('form', {class: 'tools', onsubmit},
    h('label', {}, 'Go to task', h('input', {name: 'task', type: 'number', required: true, min: 0, max: count - 1})), h('button', {}, 'Go'));
}

function caption(tasks) {
  const [from, to] = [tasks[0], tasks.at(-1)].map(task => number(task.index));
  return [from === to ? `Task ${from}.` : `Tasks ${from} to ${to}.`, tasks.some(task => tries(task) > 1) && ' A filled corner marks a retry.'];
}

export function grid(job, {state, first, tasks, more}, chosen, page) {
  const count = taskCount(job);
  const from = (index, filter = state) => page.here({state: filter, first: index || '', task: '', attempt: ''});
  const filter = name => [[h('span', {class: name}, mark(name)), `${capital(name)} `, h('b', {}, number(job.counts[name]))], from(0, name), state === name];
  const none = more ? 'None among the next million tasks.' : `No ${state ?? ''} tasks${first ? ` from ${number(first)} on` : ''}.`;
  return card('Tasks', choices('Tasks shown', [[['All ', h('b', {}, number(count))], from(0, ''), !state], ...taskStates.map(filter)]),
    tasks.length ? cells(tasks, chosen, page) : empty(none),
    h('div', {class: 'tools pager'},
      quiet(tasks.length > 0 && caption(tasks)),
      (more || first > 0) && [
        jumpForm(count, page),
        step(state ? 'First' : 'Previous', from(state ? 0 : Math.max(0, first - windowSize)), first > 0),
        step('Next', from((tasks.at(-1)?.index ?? first + 999_999) + 1), more),
      ]));
}
