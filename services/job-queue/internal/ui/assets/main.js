// Shows the page that the URL names. All that a user has chosen is in the URL.

import {agentsPage} from './agents.js';
import {address, get} from './api.js';
import {h, patch, visible} from './dom.js';
import {jobPage} from './job.js';
import {jobsPage} from './jobs.js';
import {live, togglePause} from './live.js';
import {overviewPage} from './overview.js';
import {empty, explain, heading, link, notice, quiet} from './parts.js';
import {queuesPage} from './queues.js';
import {referencePage} from './reference.js';
import {schedulePage, schedulesPage} from './schedules.js';
import {usagePage} from './usage.js';
import {workflowPage} from './workflow.js';
import {word} from './format.js';

const main = document.getElementById('main');
const trouble = document.getElementById('trouble');
const signedIn = document.getElementById('caller');
const jobsTab = document.querySelector('.top nav a[href="/ui/jobs"]');
const pages = {'': overviewPage, queues: queuesPage, jobs: jobsPage, schedules: schedulesPage, agents: agentsPage, usage: usagePage, api: referencePage};
const pagesOfOne = {jobs: jobPage, workflows: workflowPage, schedules: schedulePage};
// How far each address was scrolled when the user left it. The browser cannot restore that, since a page comes later.
const places = new Map();
let shown, comingBack = false;

const present = () => location.pathname + location.search;

function draw({title, content, around}) {
  const focused = document.activeElement;
  const after = around?.();
  document.title = `${visible(title)} · Tender`;
  patch(trouble);
  patch(main, content);
  focused.focus({preventScroll: true}); // a row that moves loses it
  if (comingBack) scrollTo(0, places.get(present()) ?? 0);
  [comingBack, shown.address] = [false, present()];
  after?.();
}

function showCaller(caller) {
  patch(signedIn, h('bdi', {title: caller.name}, caller.name), quiet(word(caller.role)));
  return caller;
}

function refusalPage(error) {
  const [title, way] = error.status === 401
    ? ['You are signed out', h('button', {onclick: () => location.reload()}, 'Sign in')]
    : ['This page cannot be shown', link('/ui/jobs', 'See all jobs')];
  return {title, content: [heading(title), notice(explain(error)), h('p', {}, way)]};
}

// A page is given what it may do, and returns an async function of the query and a promise of
// the caller. That gives its title, its content, the time to rest, and maybe a function that is
// called before it is drawn, and returns one to call after.
function open() {
  shown?.leave.abort();
  const leave = new AbortController();
  const path = location.pathname;
  const [, , section, id] = path.split('/');
  for (const tab of document.querySelectorAll('.top nav a')) tab.ariaCurrent = tab.pathname === `/ui/${section}` ? 'page' : null;
  patch(trouble);
  main.replaceChildren(empty('Loading…'));

  const load = (id ? pagesOfOne : pages)[section]({
    id, go, signal: leave.signal, refresh: () => refresh(),
    redirect(href) {
      history.replaceState(null, '', href);
      follow(comingBack);
    },
    here(changes) {
      const query = new URLSearchParams(location.search);
      return address(path, {...Object.fromEntries([...query.keys()].map(name => [name, query.getAll(name)])), ...changes});
    },
  });
  let drawn = false;
  const warn = (cause, ...more) => patch(trouble, notice(cause, drawn && ' What you see may be out of date.', more));
  const refresh = live(leave.signal, async () => {
    const query = location.search;
    const caller = get('/v1/caller').then(showCaller);
    const [page] = await Promise.all([load(new URLSearchParams(query), caller), caller]);
    if (page && !leave.signal.aborted && query === location.search) {
      draw(page);
      drawn = true;
    }
    return page?.rest;
  }, {
    onSlow: () => warn('Waiting for the server.'),
    onError(error) {
      if (error.passing) return warn(explain(error), ' Trying again…');
      if (error.status === 401) patch(signedIn);
      draw(refusalPage(error));
      drawn = false;
    },
  });
  shown = {path, leave, refresh, asked: present()};
}

function follow(back) {
  if (shown.address) places.set(shown.address, scrollY);
  [comingBack, shown.asked] = [back, present()];
  if (location.pathname === shown.path) return shown.refresh();
  // From another page, the tab leads back to the list as it was left.
  if (location.pathname === '/ui/jobs') jobsTab.href = '/ui/jobs';
  else if (shown.path === '/ui/jobs') jobsTab.href = shown.address ?? shown.path;
  open();
  main.focus();
  scrollTo(0, 0);
}

function go(href, back = false) {
  history.pushState(null, '', href);
  follow(back);
}

history.scrollRestoration = 'manual';
addEventListener('popstate', () => {
  if (present() !== shown.asked) follow(true); // or else it is a link within the page
});

document.addEventListener('click', event => {
  const target = event.target.closest('a[href^="/ui/"]:not([download])');
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (!target.ariaDisabled) go(target.getAttribute('href'), target === jobsTab);
});

document.getElementById('pause').onclick = ({target}) => {
  target.textContent = togglePause() ? 'Resume updates' : 'Pause updates';
};

const theme = document.getElementById('theme');
document.documentElement.dataset.theme = theme.value = localStorage.getItem('theme') ?? 'system';
theme.onchange = () => localStorage.setItem('theme', document.documentElement.dataset.theme = theme.value);

open();
