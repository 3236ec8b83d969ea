// What a job has made: its tasks' results, if it has an executor, and its outputs.

import {bytesOf, get, getAll, remembering} from './api.js';
import {h} from './dom.js';
import {decode} from './log.js';
import {badge, card, empty, pager, quiet, step, table, taskCount} from './parts.js';
import {bytes, number, word} from './format.js';

const resultsShown = 10;
const bytesShown = 16 << 10;

const readPiece = async (id, {index, attempt}, piece) => atob((await get(`/v1/jobs/${id}/results/${index}/attempts/${attempt}/pieces/${piece}`)).data);

async function readResults(id, first) {
  const pages = await getAll(`/v1/jobs/${id}/results`, {first, most: resultsShown, pieces: true});
  const results = pages.flatMap(page => page.results).filter(({index}) => index < first + resultsShown);
  for (const result of results) result.head = result.pieces > 0 ? await readPiece(id, result, 0) : atob(result.data);
  return results;
}

async function download(id, result) {
  const parts = [];
  for (let piece = 0; piece < result.pieces; piece++) parts.push(bytesOf(await readPiece(id, result, piece)));
  const href = URL.createObjectURL(new Blob([...parts, bytesOf(atob(result.data))], {type: 'application/octet-stream'}));
  h('a', {href, download: `job-${id}-task-${result.index}.txt`}).click();
  URL.revokeObjectURL(href);
}

// The data of a task that did not succeed is its executor's note to itself.
function answer(id, result) {
  if (word(result.state) !== 'succeeded') return [badge(word(result.state)), h('div', {class: 'quiet reason'}, result.reason)];
  const save = ({target}) => download(id, result).catch(error => target.after(` ${error.message}`));
  return [h('pre', {}, decode(result.head.slice(0, bytesShown))),
    (result.pieces > 0 || result.head.length > bytesShown) && h('div', {class: 'tools'}, quiet(`This is its first ${bytes(bytesShown)}.`), h('button', {onclick: save}, 'Download all'))];
}

// linesOf names the lines of a task's input, if `tender map` submitted its job.
function linesOf({spec: {labels}}, index) {
  const [lines, batch] = [Number(labels['tender.map.lines']), Number(labels['tender.map.batch'])];
  const [first, last] = [index * batch + 1, Math.min(lines, (index + 1) * batch)];
  return first <= last && h('div', {class: 'quiet reason'}, first === last ? `line ${number(first)}` : `lines ${number(first)} to ${number(last)}`);
}

// resultsReader returns a function that gives the card for the chosen task and its neighbours. tasks are those of the grid.
export function resultsReader({here}) {
  const read = remembering(readResults);
  return async (job, chosen, tasks) => {
    const first = chosen - chosen % resultsShown;
    const near = tasks.filter(({index}) => index >= first && index < first + resultsShown);
    const results = await read([first, near.length === resultsShown ? near : job.counts], job.id, first);
    const to = task => here({task, attempt: ''});
    return card('Results', quiet(h('code', {}, `tender results ${job.id}`), ' prints all'), h('div', {class: !job.endedAt && 'growing'}, results.length ? table([
      {title: 'Task', numeric: true, cell: ({index}) => [h('a', {href: to(index), 'aria-current': index === chosen && 'true'}, number(index)), linesOf(job, index)]},
      {title: 'Result', cell: result => answer(job.id, result)},
    ], results, result => result.index) : empty('None of these tasks has ended.')),
    taskCount(job) > resultsShown && h('nav', {class: 'tools pager', 'aria-label': 'Pages of results'},
      step('Previous', to(Math.max(0, first - resultsShown)), first > 0), step('Next', to(first + resultsShown), first + resultsShown < taskCount(job))));
  };
}

export function outputsReader({here}) {
  const read = remembering((id, pageToken) => get(`/v1/jobs/${id}/outputs`, {pageSize: 50, pageToken}));
  return async (job, tokens) => {
    const {outputs, nextPageToken} = await read([job.counts.succeeded, tokens], job.id, tokens.at(-1));
    const file = ({index, path}) => `/v1/jobs/${job.id}/tasks/${index}/outputs/${path.split('/').map(encodeURIComponent).join('/')}`;
    return card('Outputs', quiet(h('code', {}, `tender outputs ${job.id} --to DIR`), ' downloads all'), outputs.length ? table([
      {title: 'Task', numeric: true, cell: ({index}) => number(index)},
      {title: 'Path', cell: output => h('bdi', {class: 'wrap'}, output.directory ? `${output.path}/` : h('a', {href: file(output), download: true}, output.path))},
      {title: 'Size', numeric: true, cell: ({size, directory}) => directory ? '–' : bytes(Number(size))},
    ], outputs, ({index, path}) => `${index} ${path}`) : empty('No task has stored any.'),
    pager('Pages of outputs', ['Previous', 'Next'], tokens, nextPageToken, outputs => here({outputs})));
  };
}
