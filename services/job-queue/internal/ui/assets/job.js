import {actions} from './actions.js';
import {get, remembering} from './api.js';
import {h} from './dom.js';
import {grid, readWindow, windowSize} from './grid.js';
import {jobName} from './jobs.js';
import {Log} from './log.js';
import {isRead, keepPlace, logCard} from './logcard.js';
import {badge, card, empty, heading, jobState, notice, taskCount, taskStates} from './parts.js';
import {workersCard} from './pool.js';
import {outputsReader, resultsReader} from './results.js';
import {summary, why} from './summary.js';
import {attempts} from './task.js';
import {neighbours, timeline} from './timeline.js';
import {capital, word} from './format.js';

const sampleInterval = 10_000;

// indexOf is undefined for what cannot be a task's index.
const indexOf = text => /^\d{1,9}$/.test(text) ? Number(text) : undefined;

// attemptsReader returns a function that takes a run of the grid's tasks, and gives them with their
// attempts. It asks only if their states have changed, since attempts are many and can be large.
function attemptsReader(view) {
  const read = remembering((id, run, state) => get(`/v1/jobs/${id}/tasks`, {state, view, first: run[0].index, pageSize: run.length}));
  return async (job, run, state) => run.some(task => task.attempts.length) ? (await read([run, job.redacted], job.id, run, state)).tasks : run;
}

// tellingState is the tasks to show at first, where the first of all would say little.
function tellingState(job) {
  if (job.spec.pool && !job.endedAt) return job.counts.running > 0 ? 'running' : undefined;
  return job.counts.failed > 0 && taskCount(job) > windowSize ? 'failed' : undefined;
}

function specCard({text, redacted}) {
  return h('details', {class: 'card', 'data-key': 'spec'}, h('summary', {}, 'Spec'),
    redacted && notice('This is an outline. Only the job’s owner and admins see its command, environment and files.'), h('pre', {}, text));
}

export function jobPage(page) {
  const [readRows, readWhole, readResults, readOutputs] = [attemptsReader('brief'), attemptsReader(), resultsReader(page), outputsReader(page)];
  const readFile = remembering(id => get(`/v1/jobs/${id}/file`).catch(error => {
    if (error.status !== 400) throw error;
    return {text: error.message};
  }));
  const readOpen = remembering((id, {index}, {number}) => get(`/v1/jobs/${id}/tasks/${index}/attempts/${number}`));
  let shown, chosen, log, growing, hasWaited;
  page.signal.addEventListener('abort', () => log?.close());

  // The URL's task, or else the one that was shown, so that the choice does not jump about,
  // or else the most telling.
  async function choose(id, query, tasks) {
    const find = (index, among = tasks) => among.find(task => task.index === index);
    const inState = state => tasks.find(task => word(task.state) === state);
    const asked = indexOf(query.get('task'));
    if (!query.has('task')) return find(chosen) ?? inState('failed') ?? inState('running') ?? tasks[0];
    return asked === undefined ? undefined : find(asked) ?? find(asked, (await get(`/v1/jobs/${id}/tasks`, {first: asked, view: 'states', pageSize: 1})).tasks);
  }

  async function readLog(id, task, attempt, stream) {
    const path = `/v1/jobs/${id}/tasks/${task.index}/log`;
    if (log?.path !== path || log.attempt !== attempt.number || log.stream !== stream) {
      log?.close();
      [log, growing] = [new Log(path, attempt.number, stream), !attempt.endedAt];
    }
    await log.catchUp(Boolean(attempt.endedAt), () => log.blocks.length > 0 && isRead());
  }

  return async (query, caller) => {
    const {job, agents} = await get(`/v1/jobs/${page.id}/why`);
    if (!shown && !query.size && tellingState(job)) return page.redirect(page.here({state: tellingState(job)}));
    // The card stays once it has come, or all below it would jump with each round of tasks.
    hasWaited ||= job.counts.pending > 0;

    const state = taskStates.find(name => name === query.get('state')?.toLowerCase());
    shown = await readWindow(job, state, indexOf(query.get('first')) ?? 0, shown);
    const choice = await choose(job.id, query, shown.tasks);
    chosen = choice?.index;
    const own = !job.redacted, {pool, executor, outputs} = job.spec;
    const [rows, [task], poolState, workers, results, files, file] = await Promise.all([
      readRows(job, neighbours(shown.tasks, chosen), state), choice ? readWhole(job, [choice]) : [],
      pool && get(`/v1/pools/${job.id}`), pool && !job.endedAt && workersCard(job, chosen, query.getAll('workers'), page),
      own && executor && choice && readResults(job, chosen, shown.tasks), own && outputs.length > 0 && readOutputs(job, query.getAll('outputs')),
      readFile([job.spec.priority, pool, own], job.id),
    ]);
    const latest = task?.attempts.at(-1);
    if (latest?.startedAt && !latest.endedAt) { // What it uses changes while its state does not.
      const {peakMemoryBytes, cpuTime} = await readOpen([task.index, latest.number, Math.floor(Date.now() / sampleInterval)], job.id, task, latest);
      Object.assign(latest, {peakMemoryBytes, cpuTime});
    }
    const attempt = task?.attempts.find(({number}) => number === Number(query.get('attempt'))) ?? latest;
    if (attempt && own) await readLog(job.id, task, attempt, query.get('stream') === 'stderr' ? 'stderr' : 'stdout');

    return {title: jobName(job), rest: job.endedAt && log?.answered !== false ? 5000 : 1000, around: () => log && keepPlace(log), content: [
      heading(h('bdi', {}, jobName(job)), h('span', {id: 'state', role: 'status'}, badge(jobState(job))), actions(job, await caller, page)),
      job.warnings.map(warning => notice(capital(warning))),
      summary(job, poolState),
      hasWaited && why(job, agents),
      workers,
      query.has('state') && !state && notice(`No task has the state “${query.get('state')}”, so all are shown.`),
      grid(job, shown, chosen, page),
      !task && query.has('task') && notice(`This job has no task ${query.get('task')}.`),
      results,
      attempt && (own ? logCard(log, task, attempt, growing, page) : card('Log', null, empty('Only the job’s owner and admins read its logs.'))),
      task && h('div', {class: 'pair', 'data-key': 'task'}, timeline(rows, chosen, page), attempts(task, attempt, page)),
      files,
      specCard(file),
    ]};
  };
}
