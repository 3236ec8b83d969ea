// An axis of time that leaves out long gaps, such as the days before a retry.

import {h, svg} from './dom.js';
import {duration, moment} from './format.js';
import {sum} from './parts.js';

// In hundredths of the width: what the axis takes, what a gap takes at most, and what a bar takes at least.
const [width, gapWidth, leastWidth] = [98.5, 4, 0.6];

// union merges the spans that overlap. A span is [from, to], in milliseconds.
export function union(spans) {
  const merged = [];
  for (const [from, to] of spans.toSorted(([a], [b]) => a - b)) {
    if (from <= merged.at(-1)?.[1]) merged.at(-1)[1] = Math.max(merged.at(-1)[1], to);
    else merged.push([from, to]);
  }
  return merged;
}

export function axis(spans) {
  const merged = union(spans);
  const [start, end] = [merged[0][0], merged.at(-1)[1]];
  const busy = Math.max(1, sum(merged.map(([from, to]) => to - from)));
  const gaps = merged.slice(1).map(([from], i) => [merged[i][1], from]).filter(([from, to]) => to - from > busy / 2);
  const skipped = sum(gaps.map(([from, to]) => to - from));
  const eachGap = Math.min(gapWidth, width / 2 / gaps.length);
  const scale = (width - eachGap * gaps.length) / Math.max(1, end - start - skipped);
  const x = at => scale * (at - start) + sum(gaps.filter(([, to]) => to <= at).map(([from, to]) => eachGap - scale * (to - from)));
  return {
    busy,
    bar: (kind, [from, to], y, height) => svg('rect', {class: kind, x: `${x(from)}%`, width: `${Math.max(leastWidth, x(to) - x(from))}%`, y, height, rx: 2}),
    breaks: () => gaps.map(([from, to]) => svg('line', {class: 'break', x1: `${(x(from) + x(to)) / 2}%`, x2: `${(x(from) + x(to)) / 2}%`, y2: '100%'})),
    labels: () => h('div', {class: 'axis quiet'}, h('span', {}, moment(start)), gaps.length > 0 && h('span', {}, `${duration(skipped)} idle left out`), h('span', {}, moment(end))),
  };
}
