// Keeps a page fresh by asking again. A stream would hold one of the six connections that a
// browser has for all of its tabs, and would cost more the busier the job.

const slowAfter = 5000;

let paused = false;
const pauses = new EventTarget();

export function togglePause() {
  paused = !paused;
  pauses.dispatchEvent(new Event('change'));
  return paused;
}

// live runs step until signal aborts, never two at once, and not while the tab is hidden or
// updates are paused. step returns the milliseconds to rest; it rests longer if it was slow.
// The function that live returns runs a step now.
export function live(signal, step, {onSlow, onError}) {
  let timer, busy = false, again = false, failures = 0;
  const whenWatched = () => !paused && !document.hidden && run();
  async function run() {
    clearTimeout(timer);
    again = busy;
    if (busy || signal.aborted) return;
    busy = true;
    const began = performance.now();
    const slow = setTimeout(() => signal.aborted || onSlow(), slowAfter);
    let rest;
    try {
      rest = await step();
      failures = 0;
    } catch (error) {
      if (!signal.aborted) onError(error);
      rest = error.passing ? Math.min(1000 * 2 ** failures++, 10_000) : Infinity;
    }
    clearTimeout(slow);
    busy = false;
    if (again) run();
    else if (rest < Infinity) timer = setTimeout(whenWatched, Math.max(rest, Math.min(3 * (performance.now() - began), 10_000)));
  }
  document.addEventListener('visibilitychange', whenWatched, {signal});
  pauses.addEventListener('change', whenWatched, {signal});
  run();
  return run;
}
