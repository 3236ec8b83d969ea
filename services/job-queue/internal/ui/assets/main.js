// Shows the page that the URL names. All that a user has chosen is in the URL.

import {address} from './api.js';
import {patch, visible} from './dom.js';
import {jobPage} from './job.js';
import {jobsPage} from './jobs.js';
import {live, togglePause} from './live.js';
import {overviewPage} from './overview.js';
import {empty, explain, heading, link, notice} from './parts.js';
import {queuesPage} from './queues.js';
import {referencePage} from './reference.js';

const main = document.getElementById('main');
const trouble = document.getElementById('trouble');
const pages = {'': overviewPage, queues: queuesPage, jobs: jobsPage, api: referencePage};
let shown;

// A page is given what it may do, and returns an async function that gives its title, its
// content, the time to rest, and what to do after it is drawn.
function open() {
  shown?.leave.abort();
  const leave = new AbortController();
  const path = location.pathname;
  const [, , section, id] = path.split('/');
  for (const tab of document.querySelectorAll('.top nav a')) tab.ariaCurrent = tab.pathname === `/ui/${section}` ? 'page' : null;
  patch(trouble);
  main.replaceChildren(empty('Loading…'));

  const load = (id ? jobPage : pages[section])({
    id, go, signal: leave.signal, refresh: () => refresh(),
    here: changes => address(path, {...Object.fromEntries(new URLSearchParams(location.search)), ...changes}),
  });
  let drawn = false;
  const refresh = live(leave.signal, async () => {
    const query = location.search;
    const {title, content, rest, after} = await load(new URLSearchParams(query));
    if (leave.signal.aborted || query !== location.search) return rest;
    document.title = `${visible(title)} · Tender`;
    patch(trouble);
    patch(main, content);
    after?.();
    drawn = true;
    return rest;
  }, error => {
    if (error.passing && drawn) {
      patch(trouble, notice(explain(error), ' What you see may be out of date. Trying again…'));
    } else {
      drawn = false;
      main.replaceChildren(heading('This page cannot be shown'), notice(explain(error)), link('/ui/jobs', 'See all jobs'));
    }
  });
  shown = {path, leave, refresh};
}

function follow() {
  if (location.pathname === shown.path) return shown.refresh();
  open();
  main.focus();
  scrollTo(0, 0);
}

function go(href) {
  history.pushState(null, '', href);
  follow();
}

addEventListener('popstate', follow);

document.addEventListener('click', event => {
  const target = event.target.closest('a[href^="/ui/"]:not([download])');
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (!target.ariaDisabled) go(target.getAttribute('href'));
});

document.getElementById('pause').onclick = ({target}) => {
  target.textContent = togglePause() ? 'Resume updates' : 'Pause updates';
};

const theme = document.getElementById('theme');
document.documentElement.dataset.theme = theme.value = localStorage.getItem('theme') ?? 'system';
theme.onchange = () => localStorage.setItem('theme', document.documentElement.dataset.theme = theme.value);

open();
