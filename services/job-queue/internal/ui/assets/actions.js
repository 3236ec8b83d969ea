// What a user can do to a job. Each action is behind a question.

import {post} from './api.js';
import {h, patch} from './dom.js';
import {explain, jobState, notice} from './parts.js';
import {counted, word} from './format.js';

function ask({verb, object, detail, act}, {signal, refresh}) {
  const dialog = h('dialog', {'aria-labelledby': 'question'});
  let sent = false;
  // A request that has been sent cannot be cancelled. After a refusal that will stand, there is nothing left to confirm.
  function show({error, waiting}) {
    const refused = error && !error.passing;
    const mayHaveRun = waiting ? 'The request has been sent, and closing this does not take it back.' : 'The request may have taken effect all the same.';
    patch(dialog, h('h2', {id: 'question'}, refused ? `Cannot ${verb.toLowerCase()} ${object}` : `${verb} ${object}?`), !refused && h('p', {}, detail),
      h('div', {role: 'alert'}, error && notice(explain(error)), sent && !refused && h('p', {}, mayHaveRun)),
      h('div', {class: 'tools pager'},
        h('button', {autofocus: true, onclick: () => dialog.close()}, sent ? 'Close' : 'Cancel'),
        !refused && h('button', {class: `primary ${verb.toLowerCase()}`, 'aria-disabled': waiting && 'true', onclick: () => waiting || confirm()}, waiting ? 'Sent…' : verb)));
    if (refused) dialog.querySelector('button').focus();
  }
  function confirm() {
    sent = true;
    show({waiting: true});
    act().then(() => dialog.close(), error => {
      show({error});
      if (!dialog.open && !signal.aborted) present(); // The user has closed it, and must hear of this.
    }).then(refresh);
  }
  function present() {
    document.body.append(dialog);
    dialog.showModal();
  }
  show({});
  dialog.onclose = () => dialog.open || dialog.remove();
  signal.addEventListener('abort', () => dialog.close());
  present();
}

function kill({id, counts, spec}) {
  return {
    verb: 'Kill', object: `job ${id}`, act: () => post(`/v1/jobs/${id}:kill`),
    detail: spec.pool ? `This ends the pool and its ${counted(counts.running, 'worker')}. A pool cannot be retried.`
      : `This ends ${counted(counts.running, 'running task')} and ${counted(counts.pending + counts.skipped, 'waiting task')}.`,
  };
}

function retry({id, counts, stopCause}) {
  // One id for the question, so that a second press retries nothing twice.
  const body = {killed: stopCause === 'STOP_CAUSE_KILLED', requestId: crypto.getRandomValues(new Uint32Array(4)).join('-')};
  return {
    verb: 'Retry', object: `job ${id}`, act: () => post(`/v1/jobs/${id}:retry`, body),
    detail: `This runs ${counted(counts.failed + counts.killed, 'task')} again. Those that succeeded stay as they are.`,
  };
}

function hold({id, counts}) {
  return {
    verb: 'Hold', object: `job ${id}`, act: () => post(`/v1/jobs/${id}:hold`),
    detail: `No task starts until the job is released. ${counts.running > 0 ? 'Those that run go on.' : ''}`,
  };
}

function release({id, counts}) {
  return {verb: 'Release', object: `job ${id}`, act: () => post(`/v1/jobs/${id}:release`), detail: `This lets ${counted(counts.pending, 'pending task')} start.`};
}

const submitsTo = ({role, queues}, queue) =>
  word(role) === 'admin' || (word(role) !== 'viewer' && (queues.includes(queue) || queues.includes('*')));

// actions offers what the caller's role allows; only the API judges a spec. A job is redacted for all who may not change it.
// A button that the job's state rules out is not disabled outright, which would drop the focus.
export function actions(job, caller, page) {
  const live = (!job.endedAt && jobState(job) !== 'stopping') || job.counts.skipped > 0; // A parent's retry would revive those.
  const submits = submitsTo(caller, job.spec.queue);
  const button = (id, text, possible, action) =>
    h('button', {id, 'data-key': id, 'aria-disabled': !possible && 'true', onclick: () => possible && ask(action(job), page)}, text);
  return !job.redacted && h('div', {class: 'tools'},
    submits && (job.held ? button('hold', 'Release…', true, release) : button('hold', 'Hold…', live, hold)),
    submits && !job.spec.pool && button('retry', 'Retry…', jobState(job) !== 'stopping' && job.counts.failed + job.counts.killed > 0, retry),
    button('kill', 'Kill…', live, kill));
}
