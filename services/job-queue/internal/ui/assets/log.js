// A window on one attempt's log. It follows the log's end, and can be moved over all of it.

import {bytesOf, getAll, sleep} from './api.js';
import {sum} from './parts.js';
import {bytes} from './format.js';

// What is read at first, what a step reads, what is kept while following, and what is kept at most.
const [firstBytes, stepBytes, followedBytes, mostBytes] = [128 << 10, 512 << 10, 1 << 20, 4 << 20];
const blockSize = 8 << 10;
const patience = 500;
// How many of the last bytes go with a request, by which the server notices a truncation.
const overlap = 256;
// What sets a terminal's colours or moves its cursor.
const terminalCodes = /\x1b\[[0-9;?]*[A-Za-z]/g;

export const plain = text => text.replace(terminalCodes, '').replace(/\r\n?/g, '\n');

// A character that is still being written is left out.
export const decode = binary => plain(new TextDecoder().decode(bytesOf(binary), {stream: true}));

// seam is how much of a text belongs with what precedes it, so that neither a character nor a terminal's code is split.
const seam = binary => binary.indexOf('\n') + 1 || /^[\x80-\xbf]*/.exec(binary)[0].length;

const gapNote = cut => cut > 0 ? `\n[The sandbox cannot be read, and ${bytes(cut)} were not kept here.]\n`
  : '\n[Something may be missing here: the file was truncated, replaced or compressed.]\n';

let blocksMade = 0;

// Block is some bytes of a log, as a binary string. Blocks are added and dropped whole, so that what a user reads or has selected stays put.
class Block {
  key = blocksMade++;

  constructor(offset, binary, note = '') {
    Object.assign(this, {offset, note});
    this.set(binary);
  }

  set(binary) {
    [this.binary, this.text] = [binary, this.note + decode(binary)];
  }
}

export class Log {
  blocks = [];
  // atEnd is set while the window reaches the log's end. tailOnly is set if the sandbox is gone, and unkept if what precedes the window is.
  atEnd = true;
  tailOnly = false;
  unkept = false;
  error;
  // answered is set once a read has ended, well or not.
  answered = false;
  // The block to scroll to, after the user has moved the window.
  sought;
  #done = false;
  #reading;
  #closing = new AbortController();

  constructor(path, attempt, stream) {
    Object.assign(this, {path, attempt, stream});
  }

  get start() {
    return this.blocks[0]?.offset ?? 0;
  }

  get end() {
    return this.blocks.length ? this.blocks.at(-1).offset + this.blocks.at(-1).binary.length : 0;
  }

  get #size() {
    return sum(this.blocks.map(block => block.binary.length));
  }

  // catchUp reads what is new. If the attempt had ended before, that is the last of it. While the user reads, nothing is skipped or dropped.
  // A slow read goes on behind the page, so that a silent agent does not hold that up.
  async catchUp(ended, isRead) {
    if (this.#done || this.#reading || !this.atEnd) return;
    const reading = this.#run(async () => {
      if (!isRead()) await this.#follow(isRead);
      else if (this.#size < mostBytes) await this.#readOn();
      else this.atEnd = false;
    }).then(() => this.#done = ended && this.atEnd && !this.error?.passing);
    await Promise.race([reading, sleep(patience)]);
  }

  toStart() {
    return this.#run(async () => {
      const pieces = await this.#read({mostBytes: stepBytes});
      [this.blocks, this.unkept] = [[], false];
      this.#addStep(pieces);
      this.sought = this.blocks[0];
    });
  }

  earlier() {
    return this.#run(async () => {
      const [first] = this.blocks, offset = Math.max(0, this.start - stepBytes);
      const read = await this.#read({offset, mostBytes: this.start - offset || 1});
      // A stored copy may lack what was asked for, and then gives what follows.
      const gap = read.findLastIndex(piece => piece.cut > 0), pieces = read.slice(Math.max(gap, 0));
      const from = pieces[0]?.offset ?? this.start, binary = pieces.map(piece => piece.binary).join('').slice(0, Math.max(0, this.start - from));
      const joins = binary && from + binary.length === this.start;
      this.unkept = gap >= 0 || !joins;
      if (!joins) return;
      const taken = seam(first.binary);
      this.blocks.unshift(new Block(from, binary + first.binary.slice(0, taken)));
      first.offset += taken;
      first.set(first.binary.slice(taken));
      while (this.#size > mostBytes) {
        this.blocks.pop();
        this.atEnd = false;
      }
      this.sought = first;
    });
  }

  later() {
    return this.#run(async () => {
      const known = this.blocks.length;
      await this.#readOn();
      this.sought = this.blocks[known];
      this.#dropDownTo(mostBytes);
    });
  }

  toEnd() {
    return this.#run(async () => {
      const pieces = await this.#read({lastBytes: firstBytes});
      [this.blocks, this.atEnd, this.unkept, this.sought] = [[], true, false, 'end'];
      for (const piece of pieces) this.#add(piece);
    });
  }

  close() {
    this.#closing.abort();
  }

  // #run does one thing after another, and notes how it went.
  async #run(work) {
    const reading = this.#reading = Promise.resolve(this.#reading).then(work).then(() => undefined, error => error);
    [this.error, this.answered, this.#done] = [await reading, true, false];
    if (this.#reading === reading) this.#reading = undefined;
  }

  async #read(asked) {
    const pieces = await getAll(this.path, {attempt: this.attempt, stream: this.stream, ...asked}, this.#closing.signal);
    return pieces.map(piece => ({...piece, offset: Number(piece.offset), cut: Number(piece.cut), binary: atob(piece.data)}));
  }

  #readRest(limit) {
    return this.#read({offset: this.end, preceding: btoa(this.blocks.at(-1)?.binary.slice(-overlap) ?? ''), ...limit});
  }

  async #follow(isRead) {
    const pieces = await this.#readRest({lastBytes: this.blocks.length ? followedBytes : firstBytes});
    const skips = pieces.length > 0 && !pieces[0].afterGap && pieces[0].offset !== this.end;
    if (skips && isRead()) return; // The user has begun to read meanwhile.
    if (skips) this.blocks = [];
    for (const piece of pieces) this.#add(piece);
    if (!isRead()) this.#dropDownTo(followedBytes);
  }

  async #readOn() {
    this.#addStep(await this.#readRest({mostBytes: stepBytes}));
  }

  #addStep(pieces) {
    for (const piece of pieces) this.#add(piece);
    this.atEnd = sum(pieces.map(piece => piece.binary.length)) < stepBytes;
  }

  #add({binary, offset, tailOnly, afterGap, cut}) {
    const last = afterGap ? undefined : this.blocks.at(-1);
    let taken = 0;
    if (last?.binary.length < blockSize) taken = binary.length;
    else if (last && !last.binary.endsWith('\n')) taken = seam(binary);
    last?.set(last.binary + binary.slice(0, taken));
    if (afterGap || taken < binary.length) this.blocks.push(new Block(offset + taken, binary.slice(taken), afterGap ? gapNote(cut) : ''));
    this.tailOnly = tailOnly;
  }

  #dropDownTo(size) {
    while (this.#size - (this.blocks[0]?.binary.length ?? 0) >= size) this.blocks.shift();
  }
}
