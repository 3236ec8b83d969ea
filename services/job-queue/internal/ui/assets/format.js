// Puts numbers, times and the API's enums into words.

const decimal = new Intl.NumberFormat('en', {maximumFractionDigits: 3});
const short = new Intl.NumberFormat('en', {notation: 'compact', maximumFractionDigits: 1});

export const number = value => decimal.format(value);
export const compact = value => short.format(value);
export const percent = part => `${Math.round(100 * part)}%`;
export const counted = (count, noun) => `${number(count)} ${noun}${Number(count) === 1 ? '' : 's'}`;
export const capital = text => text.charAt(0).toUpperCase() + text.slice(1);

// word makes "running" of JOB_STATE_RUNNING.
export const word = value => value.replace(/^.*_/, '').toLowerCase();

export function size(mib) {
  const power = mib >= 1024 ** 2 ? 2 : mib >= 1024 ? 1 : 0;
  return `${number(Math.round(10 * mib / 1024 ** power) / 10)} ${['MiB', 'GiB', 'TiB'][power]}`;
}

export const bytes = count => count < 1024 ? `${count} B` : count < 1024 ** 2 ? `${number(Math.round(count / 102.4) / 10)} KiB` : size(count / 1024 ** 2);

export function duration(ms) {
  const s = Math.max(0, ms) / 1000;
  if (s < 10) return `${s.toFixed(1)} s`;
  if (s < 60) return `${Math.floor(s)} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min ${Math.floor(s % 60)} s`;
  if (s < 86400) return `${Math.floor(s / 3600)} h ${Math.floor(s / 60 % 60)} min`;
  return `${Math.floor(s / 86400)} d ${Math.floor(s / 3600 % 24)} h`;
}

// elapsed runs until now if there is no end.
export const elapsed = (start, end) => start ? duration((end ? Date.parse(end) : Date.now()) - Date.parse(start)) : '–';

// runTime leaves out the gaps before a job's retries. It is undefined for a job that waits to start.
export function runTime({state, startedAt, endedAt, idleTime}) {
  if (!startedAt || word(state) === 'queued') return undefined;
  return (endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(startedAt) - 1000 * parseFloat(idleTime ?? 0);
}

export const ranFor = job => runTime(job) === undefined ? '–' : duration(runTime(job));

export const clock = (time, timeStyle = 'medium') => new Date(time).toLocaleTimeString('en-GB', {timeStyle});

export function moment(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return today ? clock(date) : `${date.toLocaleDateString('en-GB', {dateStyle: 'medium'})}, ${clock(date, 'short')}`;
}
