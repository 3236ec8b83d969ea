// Draws a workflow's stages, from top to bottom.

import {h, svg} from './dom.js';
import {jobState, marks, sum} from './parts.js';
import {counted, number, ranFor} from './format.js';

// Heights are in pixels and widths in hundredths, so that the boxes stretch and the text does not.
const [rowHeight, boxHeight, widest] = [78, 48, 26];

// The states of steps, with the one that most needs a look first.
export const stepStates = ['failed', 'killed', 'stopping', 'running', 'held', 'queued', 'succeeded', 'skipped'];

const tally = steps => stepStates.map(state => [state, steps.filter(step => jobState(step) === state).length]).filter(([, count]) => count > 0);

export const stageState = ({steps}) => tally(steps)[0][0];

function standing({steps}) {
  if (steps.length > 1) return tally(steps).map(([state, count]) => `${number(count)} ${state}`).join(', ');
  return [jobState(steps[0]), ranFor(steps[0])].filter(text => text !== '–').join(', ');
}

// shortened keeps both ends, since either may be what tells steps apart.
export function shortened(name, most) {
  const chars = [...name], half = Math.floor(most / 2);
  return chars.length <= most ? name : `${chars.slice(0, half).join('')}…${chars.slice(1 - half).join('')}`;
}

function edge(parent, stage, critical, width) {
  const [x1, y1, x2, y2] = [100 * parent.x, parent.row * rowHeight + boxHeight, 100 * stage.x, stage.row * rowHeight];
  // One that passes a row swings out, so that it is not taken for an edge of a box in between.
  const swing = stage.row - parent.row > 1 ? (x1 + x2 > 100 ? -1 : 1) * 0.85 * width : 0;
  const bend = (rowHeight - boxHeight) / 2;
  return svg('path', {class: `edge${critical ? ' critical' : ''}${swing ? ' long' : ''}`, d: `M${x1},${y1} C${x1 + swing},${y1 + bend} ${x2 + swing},${y2 - bend} ${x2},${y2}`});
}

function box(stage, width, critical, href, chosen) {
  const {steps, name} = stage;
  const parts = tally(steps).toReversed();
  const share = count => `${100 * count / steps.length}%`;
  return svg('a', {href, 'data-key': stage.key, 'aria-label': `${name}: ${counted(steps.length, 'step')}, ${standing(stage)}`, 'aria-current': chosen && 'true'},
    svg('title', {}, `${name}: ${standing(stage)}`),
    svg('svg', {class: stageState(stage), x: `${100 * stage.x - width / 2}%`, y: stage.row * rowHeight, width: `${width}%`, height: boxHeight},
      svg('rect', {class: critical ? 'box critical' : 'box', width: '100%', height: '100%'}),
      svg('text', {x: 10, y: 19, class: 'title'}, svg('tspan', {class: 'sign'}, marks[stageState(stage)]), ' ', shortened(name, Math.floor(width * 1.15))),
      svg('text', {x: 10, y: 35}, standing(stage)),
      parts.map(([state, count], i) => svg('rect', {class: state, x: share(sum(parts.slice(0, i).map(([, n]) => n))), y: boxHeight - 5, width: share(count), height: 3}))));
}

// critical has the ids of the steps on the critical path.
export function graph({stages, rows, columns}, critical, hrefOf, chosen) {
  const [height, width] = [(rows - 1) * rowHeight + boxHeight, Math.min(widest, 92 / columns)];
  const isCritical = stage => stage.steps.some(step => critical.has(step.id));
  return h('div', {class: 'pan'}, svg('svg', {class: 'graph', height, role: 'group', 'aria-label': 'Stages'},
    svg('svg', {viewBox: `0 0 100 ${height}`, preserveAspectRatio: 'none'},
      stages.map(stage => stage.parents.map(parent => edge(parent, stage, isCritical(parent) && isCritical(stage), width)))),
    stages.map(stage => box(stage, width, isCritical(stage), hrefOf(stage), stage === chosen))));
}
