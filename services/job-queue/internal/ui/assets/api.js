// Calls the REST API on the page's own origin.

const patience = 30_000;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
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

async function call(path, options = {}) {
  let response, text;
  try {
    // Against the origin, since fetch refuses a URL that has inherited the page's password.
    response = await fetch(new URL(path, location.origin), {cache: 'no-store', signal: AbortSignal.timeout(patience), ...options});
    text = await response.text();
  } catch {
    throw new Refusal(0, 'The server does not answer.');
  }
  if (response.ok) return text;
  const status = response.headers.get('Content-Type')?.includes('json') ? JSON.parse(text) : {message: text.slice(0, 300)};
  throw new Refusal(response.status, (status.error ?? status).message || `HTTP ${response.status}`);
}

export const get = async (path, parameters) => JSON.parse(await call(address(path, parameters)));

export const post = async (path, body) => JSON.parse(await call(path, {method: 'POST', body: body && JSON.stringify(body)}));

// getAll reads a stream that ends by itself.
export async function getAll(path, parameters) {
  const lines = (await call(address(path, parameters))).split('\n').filter(Boolean).map(line => JSON.parse(line));
  const failure = lines.find(line => line.error);
  if (failure) throw new Refusal(503, failure.error.message);
  return lines.map(line => line.result);
}
