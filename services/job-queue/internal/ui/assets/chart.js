// Draws samples over time.

import {h, svg} from './dom.js';
import {clock} from './format.js';

// Heights are in pixels and widths in hundredths, so that the lines stretch and the text does not.
const [height, top, bottom] = [200, 10, 24];

// ceiling is a round number, at least most, that divides by four into round numbers.
function ceiling(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 4) / 4));
  return 4 * unit * [1, 2, 3, 4, 5, 6, 8, 10].find(multiple => 4 * unit * multiple >= most);
}

// runs splits samples where some are missing or have no value, so that no line crosses an outage.
function runs(samples, step, value) {
  const found = [];
  samples.forEach((sample, i) => {
    if (value(sample) === undefined) return;
    const last = samples[i - 1];
    if (!last || value(last) === undefined || Date.parse(sample.time) - Date.parse(last.time) > 2.5 * step) found.push([]);
    found.at(-1).push(sample);
  });
  return found;
}

// chart takes series as {name, value(sample)}, of which the first is filled. A value is undefined where it is not known. Times are in milliseconds.
export function chart({samples, span, step}, series, format, most) {
  const end = Date.parse(samples.at(-1).time);
  const peak = line => Math.max(...samples.map(sample => line.value(sample) ?? 0));
  const latest = line => line.value(samples.at(-1)) === undefined ? 'unknown' : format(line.value(samples.at(-1)));
  const roof = most ?? ceiling(Math.max(...series.map(peak)));
  const x = at => Math.max(0, 100 - 100 * (end - at) / span).toFixed(2);
  const y = value => (height - bottom - (height - top - bottom) * Math.min(value / roof, 1)).toFixed(1);
  const quarters = [0, 0.25, 0.5, 0.75, 1];
  const summary = series.map(line => `${line.name}: ${latest(line)} now, at most ${format(peak(line))}`);

  const draw = (line, i) => runs(samples, step, line.value).map(run => {
    const xs = run.map(sample => x(Date.parse(sample.time)));
    const points = run.map((sample, j) => `${xs[j]},${y(line.value(sample))}`).join(' ');
    return [
      i === 0 && svg('polygon', {class: 'area', points: `${xs[0]},${y(0)} ${points} ${xs.at(-1)},${y(0)}`}),
      svg('polyline', {class: `line line${i}`, points: `${points} ${points.split(' ').at(-1)}`}),
    ];
  });
  return h('figure', {},
    svg('svg', {class: 'chart', height, role: 'img', 'aria-label': summary.join('. ')},
      quarters.map(part => [
        svg('line', {class: 'rule', x2: '100%', y1: y(part * roof), y2: y(part * roof)}),
        svg('text', {x: -8, y: y(part * roof), dy: 4, 'text-anchor': 'end'}, format(part * roof)),
        svg('text', {x: `${100 - 100 * part}%`, y: height - 4, 'text-anchor': part ? 'middle' : 'end'}, part ? clock(end - part * span, 'short') : 'now'),
      ]),
      svg('svg', {viewBox: `0 0 100 ${height}`, preserveAspectRatio: 'none'}, series.map(draw))),
    h('figcaption', {}, series.map((line, i) => h('span', {},
      svg('svg', {width: 24, height: 8, 'aria-hidden': 'true'}, svg('line', {class: `line line${i}`, x1: 1, x2: 23, y1: 4, y2: 4})),
      line.name, h('b', {}, latest(line))))));
}
