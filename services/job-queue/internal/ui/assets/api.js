// Calls the REST API on the page's own origin.

// Long, since giving up on a call also closes the browser's question for a new token.
const patience = 120_000;
// How often a call waits out a limit. Repeating a whole page's calls instead might never get under it.
const maxWaits = 5;

export const sleep = ms => new Promise(resolve => setTimeout(resolve, ms));

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  // The API begins each problem with the name of its field.
  get problems() {
    const pairs = this.message.split(/; (?=[\w[\]]+: )/).map(problem => /^([a-zA-Z_]+)[^:]*: (.*)/s.exec(problem)?.slice(1));
    return this.status === 400 && pairs.every(Boolean) ? Object.fromEntries(pairs) : undefined;
  }

  // Whether asking again could get another answer.
  get passing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

// address leaves out the parameters that are empty, and repeats those that are lists.
export function address(path, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map(value => [name, value]));
  const query = String(new URLSearchParams(pairs.filter(([, value]) => (value ?? '') !== '')));
  return query ? `${path}?${query}` : path;
}

// statusOf finds the gRPC status of a refusal. A proxy's has none, and its HTML is left out.
function statusOf(response, text) {
  const type = response.headers.get('Content-Type') ?? '';
  const body = type.includes('json') ? JSON.parse(text) : {message: type.includes('text/plain') && text.trim().slice(0, 300)};
  return body.error ?? body;
}

async function call(path, options = {}, waits = 0) {
  const signal = AbortSignal.any([AbortSignal.timeout(patience), options.signal].filter(Boolean));
  let response, text;
  try {
    // Against the origin, since fetch refuses a URL that has inherited the page's password.
    response = await fetch(new URL(path, location.origin), {...options, cache: 'no-store', signal});
    text = await response.text();
  } catch {
    throw new Refusal(0, 'The server does not answer');
  }
  if (response.ok) return text;
  const {message, details} = statusOf(response, text);
  const delay = response.status === 429 && details?.find(detail => detail.retryDelay)?.retryDelay;
  if (!delay || waits === maxWaits) throw new Refusal(response.status, message || `The server answers HTTP ${response.status}`);
  await sleep(1000 * parseFloat(delay));
  return call(path, options, waits + 1);
}

export const get = async (path, parameters) => JSON.parse(await call(address(path, parameters)));

export const post = async (path, body) => JSON.parse(await call(path, {method: 'POST', body: body && JSON.stringify(body)}));

// getAll reads a stream that ends by itself.
export async function getAll(path, parameters, signal) {
  const lines = (await call(address(path, parameters), {signal})).split('\n').filter(Boolean).map(line => JSON.parse(line));
  const failure = lines.find(line => line.error);
  if (failure) throw new Refusal(503, failure.error.message);
  return lines.map(line => line.result);
}

// remembering makes a read that asks again only once its first argument, which says what the answer depends on, has changed.
export function remembering(read) {
  let known, answer;
  return async (version, ...rest) => {
    const text = JSON.stringify(version);
    if (text !== known) answer = await read(...rest);
    known = text;
    return answer;
  };
}

export const bytesOf = binary => Uint8Array.from(binary, c => c.charCodeAt(0));
