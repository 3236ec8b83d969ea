// Shows a Log, and keeps the user's place in it.

import {address} from './api.js';
import {h} from './dom.js';
import {badge, card, choices, empty, explain, notice, quiet} from './parts.js';
import {bytes, number, word} from './format.js';

// How many pixels short of its end a box still counts as being there.
const slack = 4;

const box = () => document.querySelector('.log');

const isAtBottom = element => element.scrollHeight - element.scrollTop - element.clientHeight < slack;

// isRead reports whether the user has scrolled back in the log, or selected some of it.
export const isRead = () => Boolean(box()) && (!isAtBottom(box()) || (!getSelection().isCollapsed && box().contains(getSelection().anchorNode)));

// keepPlace is called before the page is drawn, and returns what to call after. Browsers differ in what they keep by themselves.
export function keepPlace(log) {
  const before = box(), key = before?.dataset.key, follows = !isRead();
  const anchor = before && [...before.firstChild.children].find(block => block.offsetTop + block.offsetHeight > before.scrollTop);
  const within = anchor && before.scrollTop - anchor.offsetTop;
  return () => {
    const after = box(), {sought} = log;
    if (!after) return;
    const target = sought?.key >= 0 && after.querySelector(`[data-key="${sought.key}"]`);
    if (target) after.scrollTop = target.offsetTop - after.clientHeight / 2;
    else if (sought === 'end' || after.dataset.key !== key || (follows && log.atEnd)) after.scrollTop = after.scrollHeight;
    else if (anchor?.isConnected) after.scrollTop = anchor.offsetTop + within;
    log.sought = undefined;
  };
}

function steps(log, {refresh}) {
  const button = (text, leads, move) => h('button', {'aria-disabled': !leads && 'true', onclick: () => leads && move().then(refresh)}, text);
  const download = address(log.path.replace(/log$/, log.stream), {attempt: log.attempt});
  return h('div', {class: 'tools pager'},
    quiet(log.start > 0 || !log.atEnd ? `From ${bytes(log.start)} to ${log.atEnd ? 'the end, at ' : ''}${bytes(log.end)}.` : log.end > 0 && `All ${bytes(log.end)}.`),
    button('Start', log.start > 0, () => log.toStart()), button('Earlier', log.start > 0 && !log.unkept, () => log.earlier()),
    button('Later', !log.atEnd, () => log.later()), button('End', !log.atEnd, () => log.toEnd()),
    h('a', {class: 'button', href: download, download: true}, 'Download'));
}

// growing gives the box its whole height at once, so that the page stays put.
export function logCard(log, task, attempt, growing, page) {
  const streams = choices('Stream', ['stdout', 'stderr'].map(stream => [stream, page.here({stream}), stream === log.stream]));
  const nothing = log.answered ? `Nothing has been written to ${log.stream}.` : 'Waiting for the agent…';
  const size = growing ? ' growing' : '';
  return card(attempt.executorId ? 'Log of the shared executor' : 'Log', [quiet(`Task ${number(task.index)}, attempt ${log.attempt}`), badge(word(attempt.state)), attempt.exitCode > 0 && quiet(`exit code ${attempt.exitCode}`), streams],
    attempt.executorId && h('p', {class: 'quiet'}, `This is not the task’s own output. All the tasks that ran in this executor on ${attempt.hostname} share it.`),
    log.blocks.length ? h('div', {class: `log${size}`, tabindex: 0, role: 'group', 'aria-label': log.stream, 'data-key': `${task.index} ${log.attempt} ${log.stream}`},
      h('pre', {}, log.blocks.map(({key, text}) => h('span', {'data-key': key}, text))))
      : h('div', {class: size}, !log.error && empty(nothing)),
    steps(log, page),
    log.error && notice(explain(log.error)),
    log.tailOnly && notice('The sandbox cannot be read. This is the end of stderr, which Tender kept.'),
    log.unkept && notice('The sandbox cannot be read, and of a long log Tender keeps the first and the last MiB.'));
}
