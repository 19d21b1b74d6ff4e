// A list of hits of any length, of which only a few blocks are in memory.

const BLOCK = 100;
const KEPT_BLOCKS = 8;

export class Listing {
  /** @type {Map<number, { hits?: Hit[], ready: Promise<void>, stop: AbortController }>} */
  #blocks = new Map();
  #end = Infinity;
  #reached = 0;
  /** @type {Answer | undefined} The first answer, which tells of the list as a whole. */
  answer;

  /** @param {Source} source */
  constructor(source) {
    this.source = source;
    this.block = source.whole ? Number.MAX_SAFE_INTEGER : BLOCK;
  }

  /** How many hits there are. Until the end is known, one more than have been seen. */
  get size() {
    return this.isCounted ? this.#end : this.#reached + 1;
  }

  get isCounted() {
    return this.#end < Infinity;
  }

  /**
   * Returns a hit, if it is in memory.
   * @param {number} index
   */
  peek(index) {
    return this.#blocks.get(Math.floor(index / this.block))?.hits?.[index % this.block];
  }

  /**
   * Returns a hit of this image, if one is in memory.
   * @param {number} id
   */
  find(id) {
    return [...this.#blocks.values()].flatMap(({ hits = [] }) => hits).find((hit) => hit.id === id);
  }

  /** @param {number} index */
  async get(index) {
    if (index >= 0 && index < this.#end) await this.#fetch(Math.floor(index / this.block));
    return this.peek(index);
  }

  /**
   * Fetches the hits from `first` up to `end`. Blocks far from them are dropped, or called off.
   * @param {number} first
   * @param {number} end
   */
  async load(first, end) {
    const [low, high] = [
      Math.floor(first / this.block),
      Math.floor(Math.max(first, end - 1) / this.block),
    ];
    for (const [number, { hits, stop }] of this.#blocks) {
      const distance = Math.max(low - number, number - high);
      if (distance > (hits ? KEPT_BLOCKS / 2 : 1)) {
        stop.abort();
        this.#blocks.delete(number);
      }
    }
    await Promise.all(Array.from({ length: high - low + 1 }, (_, step) => this.#fetch(low + step)));
  }

  close() {
    for (const { stop } of this.#blocks.values()) stop.abort();
  }

  /** @param {number} number */
  #fetch(number) {
    const known = this.#blocks.get(number);
    if (known) return known.ready;
    const [offset, stop] = [number * this.block, new AbortController()];
    const ready = this.source.fetch(offset, BLOCK, stop.signal).then(
      (answer) => {
        if (stop.signal.aborted) return;
        const { hits, total } = answer;
        this.#blocks.set(number, { hits, ready, stop });
        if (!offset || !this.answer) this.answer = answer;
        this.#reached = Math.max(this.#reached, offset + hits.length);
        const isLast = hits.length < this.block;
        this.#end = this.source.whole
          ? hits.length
          : (total ?? Math.min(this.#end, isLast ? offset + hits.length : Infinity));
      },
      (error) => {
        if (stop.signal.aborted) return;
        this.#blocks.delete(number);
        throw error;
      },
    );
    this.#blocks.set(number, { ready, stop });
    return ready;
  }
}
