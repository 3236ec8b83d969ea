// A workflow: its graph, its critical path and its timeline.

import {get} from './api.js';
import {axis, union} from './axis.js';
import {h, svg} from './dom.js';
import {graph, shortened, stageState, stepStates} from './graph.js';
import {badge, card, empty, facts, heading, jobState, link, mark, progress, quiet, step, sum, table, time} from './parts.js';
import {fold} from './stages.js';
import {counted, duration, number, ranFor, runTime} from './format.js';

const stepsShown = 25;

const stepLink = job => h('div', {class: 'name'}, link(`/ui/jobs/${job.id}`, h('bdi', {}, job.name.trim() || `Job ${job.id}`)));

const spanOf = ({startedAt, endedAt}) => [Date.parse(startedAt), Math.max(Date.parse(startedAt), endedAt ? Date.parse(endedAt) : Date.now())];

const hasRun = job => runTime(job) !== undefined;

function stepsCard(stage, first, {here}) {
  const steps = stage.steps.toSorted((a, b) => stepStates.indexOf(jobState(a)) - stepStates.indexOf(jobState(b)));
  return card('Steps', quiet(h('bdi', {}, stage.name), ` ${counted(steps.length, 'step')}`), table([
    {title: 'Step', cell: stepLink},
    {title: 'State', cell: job => badge(jobState(job))},
    {title: 'Tasks', cell: job => h('div', {class: 'gauge'}, progress(job))},
    {title: 'Started', numeric: true, cell: job => time(job.startedAt)},
    {title: 'Ran for', numeric: true, cell: ranFor},
  ], steps.slice(first, first + stepsShown), job => job.id),
  steps.length > stepsShown && h('nav', {class: 'tools pager', 'aria-label': 'Pages of steps'},
    step('Previous', here({first: Math.max(0, first - stepsShown)}), first > 0), step('Next', here({first: first + stepsShown}), first + stepsShown < steps.length)));
}

// A step has waited since the one before it ended, or since it was submitted.
function criticalCard(path) {
  const rows = path.map((job, i) => ({job, ran: runTime(job) ?? 0, waited: Math.max(0, Date.parse(job.startedAt) - Date.parse(path[i - 1]?.endedAt ?? (i ? job.startedAt : job.submittedAt)))}));
  const longest = new Set(rows.toSorted((a, b) => b.ran + b.waited - a.ran - a.waited).slice(0, stepsShown));
  const total = field => duration(sum(rows.map(row => row[field])));
  if (!rows.length) return card('Critical path', null, empty('No step has started.'));
  return card('Critical path', quiet(`${counted(rows.length, 'step')}: ran for ${total('ran')}, waited for ${total('waited')}`), table([
    {title: 'Step', cell: ({job}) => stepLink(job)},
    {title: 'State', cell: ({job}) => badge(jobState(job))},
    {title: 'Waited', numeric: true, cell: ({waited}) => duration(waited)},
    {title: 'Ran for', numeric: true, cell: ({job}) => ranFor(job)},
  ], rows.filter(row => longest.has(row)), ({job}) => job.id), rows.length > stepsShown && quiet(`These are the ${stepsShown} longest.`));
}

function timelineCard(stages, critical, hrefOf) {
  const rows = stages.filter(stage => stage.steps.some(hasRun));
  if (!rows.length) return card('Timeline', null, empty('No step has started.'));
  const scale = axis(rows.flatMap(stage => stage.steps.filter(hasRun).map(spanOf)));
  const bars = steps => stepStates.toReversed().map(state => union(steps.filter(job => jobState(job) === state).map(spanOf)).map(span => scale.bar(state, span, 1, 10)));
  return card('Timeline', quiet('Underlined: the critical path'), h('div', {class: 'timeline stages'},
    rows.map(stage => {
      const steps = stage.steps.filter(hasRun), spans = union(steps.map(spanOf));
      return h('a', {href: hrefOf(stage), 'data-key': stage.key}, h('bdi', {title: stage.name}, shortened(stage.name, 22)),
        svg('svg', {role: 'img', 'aria-label': `${duration(spans.at(-1)[1] - spans[0][0])} from its first start to its last end`}, scale.breaks(), bars(steps),
          union(steps.filter(job => critical.has(job.id)).map(spanOf)).map(span => scale.bar('critical', span, 13, 3))),
        h('span', {class: stageState(stage)}, mark(stageState(stage))));
    }), scale.labels()));
}

export const workflowPage = page => async query => {
  const {jobs, criticalPath} = await get(`/v1/jobs/${page.id}/workflow`);
  const [folded, critical] = [fold(jobs), new Set(criticalPath)];
  const chosen = folded.stages.find(stage => stage.key === query.get('stage'));
  const hrefOf = stage => stage.steps.length > 1 ? page.here({stage: stage.key, first: ''}) : `/ui/jobs/${stage.key}`;
  const byState = Map.groupBy(jobs, jobState), title = `Workflow ${jobs[0].id}`;
  const ended = jobs.every(job => job.endedAt), spans = union(jobs.filter(job => job.startedAt).map(spanOf));
  const stepsToReveal = chosen && document.activeElement.closest('.graph a, .timeline a') && !document.querySelector(`[aria-current][data-key="${chosen.key}"]`);
  return {title, rest: ended ? 5000 : 2000, around: () => () => stepsToReveal && document.querySelector('[aria-label=Steps]').scrollIntoView({block: 'nearest'}), content: [
    heading(title, stepStates.filter(state => byState.has(state)).map(state => h('span', {}, badge(state), ` ${number(byState.get(state).length)}`))),
    h('section', {class: 'card', 'aria-label': 'Summary'}, facts({
      Steps: number(jobs.length), Submitted: time(jobs[0].submittedAt), 'First start': time(spans[0] && new Date(spans[0][0]).toISOString()),
      Ended: time(ended && jobs.map(job => job.endedAt).reduce((a, b) => Date.parse(a) > Date.parse(b) ? a : b)),
    })),
    card('Graph', quiet('Bold: the critical path', folded.depthsPerRow > 1 && `. A row has up to ${number(folded.depthsPerRow)} steps that follow each other`), graph(folded, critical, hrefOf, chosen)),
    chosen && stepsCard(chosen, Number(query.get('first')) || 0, page),
    h('div', {class: 'pair', 'data-key': 'times'}, timelineCard(folded.stages, critical, hrefOf), criticalCard(jobs.filter(job => critical.has(job.id)))),
  ]};
};
