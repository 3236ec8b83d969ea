// Folds a workflow of any size into a graph that fits a page. A stage is the steps that share a box.

import {sum} from './parts.js';

const [mostRows, mostColumns] = [24, 5];

// Ways to tell a row's steps apart, from the finest. A row takes the first that leaves it few enough stages.
const groupings = [step => step.id, step => step.label.replace(/\d+/g, '#'), step => /^\p{L}*/u.exec(step.label)[0], () => ''];

// sharedStart never ends within a number.
function sharedStart(texts) {
  const [first, ...others] = texts.map(text => [...text]);
  const differs = first.findIndex((char, i) => others.some(text => text[i] !== char));
  return differs < 0 ? texts[0] : first.slice(0, differs).join('').replace(/\d+$/, '');
}

// labelled leaves out of the steps' names what all begin with, such as a pipeline's name.
function labelled(steps) {
  const shared = sharedStart(steps.map(step => step.name)).replace(/[^\s._:/-]*$/, '');
  return steps.map(step => ({...step, label: (/\p{L}/u.test(step.name.slice(shared.length)) ? step.name.slice(shared.length) : step.name).trim()}));
}

function stageName(steps) {
  if (steps.length === 1) return steps[0].label || `Job ${steps[0].id}`;
  const start = sharedStart(steps.map(step => step.label)).replace(/[\s._:/-]+$/, '');
  return start ? `${start}…` : 'Various steps';
}

// Parents come before their children in steps.
function rowsOf(steps) {
  const depths = [];
  for (const step of steps) depths.push(step.parents.reduce((deepest, parent) => Math.max(deepest, depths[parent] + 1), 0));
  const depthsPerRow = Math.ceil((Math.max(...depths) + 1) / mostRows);
  const rows = Map.groupBy(steps, (_, i) => Math.floor(depths[i] / depthsPerRow));
  return {depthsPerRow, rows: [...rows].sort(([a], [b]) => a - b).map(([, row]) => row)};
}

// An edge that a longer way implies is left out.
function link(stage, parents) {
  const implied = new Set(parents.flatMap(parent => [...parent.ancestors]));
  stage.parents = parents.filter(parent => !implied.has(parent));
  stage.ancestors = new Set([...implied, ...parents]);
}

// fold gives stages as {key, name, steps, parents, row, x}, with x from 0 to 1, and how many columns the widest row has.
export function fold(jobs) {
  const steps = labelled(jobs);
  const {rows, depthsPerRow} = rowsOf(steps);
  const stageOf = new Map();
  const grid = rows.map((members, row) => {
    const groups = groupings.map(by => Map.groupBy(members, by)).find(found => found.size <= mostColumns);
    const stages = [...groups.values()].map(group => ({key: group[0].id, name: stageName(group), steps: group, row}));
    for (const stage of stages) {
      link(stage, [...new Set(stage.steps.flatMap(step => step.parents.map(parent => stageOf.get(steps[parent]))))].filter(Boolean));
    }
    for (const stage of stages) for (const step of stage.steps) stageOf.set(step, stage);
    // Each goes below its parents, so that few edges cross.
    const below = stage => sum(stage.parents.map(parent => parent.x)) / (stage.parents.length || 1);
    stages.sort((a, b) => below(a) - below(b)).forEach((stage, i) => stage.x = (i + 0.5) / stages.length);
    return stages;
  });
  return {stages: grid.flat(), rows: grid.length, columns: Math.max(...grid.map(row => row.length)), depthsPerRow};
}
