// Follows the end of one attempt's log.

import {getAll} from './api.js';

const keptBytes = 128 << 10;
const colours = /\x1b\[[0-9;]*[mK]/g;

export class Log {
  text = '';
  // cut is set once the start has been left out, and tailOnly if the sandbox is gone.
  cut = false;
  tailOnly = false;
  error;
  #offset = 0;
  #done = false;
  #decoder = new TextDecoder();

  constructor(path, attempt, stream) {
    Object.assign(this, {path, attempt, stream});
  }

  // catchUp reads what is new. If the attempt had ended before, that is the last of it.
  async catchUp(ended) {
    if (this.#done) return;
    try {
      const pieces = await getAll(this.path, {attempt: this.attempt, stream: this.stream, offset: this.#offset, lastBytes: keptBytes});
      for (const piece of pieces) this.#add(piece);
      [this.error, this.#done] = [undefined, ended];
    } catch (error) {
      [this.error, this.#done] = [error, error.status === 403 || (ended && !error.passing)];
    }
  }

  #add({data, offset, tailOnly}) {
    const bytes = Uint8Array.from(atob(data), c => c.charCodeAt(0));
    const skipped = Number(offset) !== this.#offset;
    const text = (skipped ? '' : this.text) + this.#decoder.decode(bytes, {stream: true});
    this.cut ||= skipped || text.length > keptBytes;
    this.text = text.slice(-keptBytes);
    this.tailOnly = tailOnly;
    this.#offset = Number(offset) + bytes.length;
  }

  get plain() {
    return this.text.replace(colours, '').replace(/\r\n?/g, '\n');
  }
}
