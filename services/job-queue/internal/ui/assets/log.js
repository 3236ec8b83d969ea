// Follows the end of one attempt's log.

import {getAll, sleep} from './api.js';
import {sum} from './parts.js';

const keptBytes = 128 << 10;
const blockSize = 8 << 10;
const patience = 500;
// What sets a terminal's colours or moves its cursor.
const terminalCodes = /\x1b\[[0-9;?]*[A-Za-z]/g;

export const plain = text => text.replace(terminalCodes, '').replace(/\r\n?/g, '\n');

// A block ends with a line if it can, so that no terminal's code is split.
const isFull = ({text}) => text.length >= (text.endsWith('\n') ? blockSize : keptBytes);

export class Log {
  // The text, as {offset, text}. Old blocks are dropped whole, so that what a user reads or has selected stays put.
  blocks = [];
  // cut is set once the start has been left out, and tailOnly if the sandbox is gone.
  cut = false;
  tailOnly = false;
  error;
  // answered is set once a read has ended, well or not.
  answered = false;
  #offset = 0;
  #done = false;
  #reading;
  #closing = new AbortController();
  #decoder = new TextDecoder();

  constructor(path, attempt, stream) {
    Object.assign(this, {path, attempt, stream});
  }

  // catchUp reads what is new. If the attempt had ended before, that is the last of it.
  // A slow read goes on behind the page, so that a silent agent does not hold that up.
  async catchUp(ended) {
    if (this.#done || this.#reading) return;
    this.#reading = this.#read(ended).finally(() => this.#reading = undefined);
    await Promise.race([this.#reading, sleep(patience)]);
  }

  close() {
    this.#closing.abort();
  }

  async #read(ended) {
    const {attempt, stream} = this;
    try {
      const pieces = await getAll(this.path, {attempt, stream, offset: this.#offset, lastBytes: keptBytes}, this.#closing.signal);
      for (const piece of pieces) this.#add(piece);
      [this.error, this.#done] = [undefined, ended];
    } catch (error) {
      [this.error, this.#done] = [error, ended && !error.passing];
    }
    this.answered = true;
  }

  #add({data, offset, tailOnly}) {
    const bytes = Uint8Array.from(atob(data), c => c.charCodeAt(0));
    if (Number(offset) !== this.#offset) [this.blocks, this.cut] = [[], true];
    const text = this.#decoder.decode(bytes, {stream: true});
    const last = this.blocks.at(-1);
    if (last && !isFull(last)) last.text += text;
    else this.blocks.push({offset, text});
    while (sum(this.blocks.slice(1).map(block => block.text.length)) >= keptBytes) {
      this.blocks.shift();
      this.cut = true;
    }
    this.tailOnly = tailOnly;
    this.#offset = Number(offset) + bytes.length;
  }
}
