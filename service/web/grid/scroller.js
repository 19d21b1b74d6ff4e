// Scrolls the window over more rows than a browser can lay out, with only those in sight present.
//
// Past TALLEST pixels the page is shorter than the list, and `shift` is how far the list is ahead
// of it. Scrolling by hand keeps the shift, so rows follow the finger; a jump of the scroll bar
// takes the shift that belongs to its place; and at rest the bar moves to where it belongs.

const TALLEST = 8e6;
/** This near to either end, the page and the list move as one. */
const MARGIN = 1e5;
const JUMP = 4000;
const SPARE_ROWS = 2;
const REST_MS = 200;

/** @param {number} share */
const clamped = (share) => Math.min(1, Math.max(0, share));

export class Scroller {
  #shift = 0;
  #lastY = 0;
  #count = 0;
  #row = 1;
  #resting = 0;
  columns = 1;

  /**
   * @param {HTMLElement} frame Is given the list's height.
   * @param {HTMLElement} grid A CSS grid in the frame, with rows of one height.
   * @param {{ moved(): void, rested(): void }} listener
   */
  constructor(frame, grid, listener) {
    this.frame = frame;
    this.grid = grid;
    addEventListener("scroll", () => {
      const nearEnd = scrollY < MARGIN / 2 || scrollY > this.#height - MARGIN / 2;
      if (nearEnd || Math.abs(scrollY - this.#lastY) > JUMP)
        this.#shift = this.#shiftAt(scrollY, this.#height);
      this.#lastY = scrollY;
      listener.moved();
      clearTimeout(this.#resting);
      this.#resting = setTimeout(() => {
        this.#goTo(scrollY + this.#shift);
        listener.rested();
      }, REST_MS);
    });
    addEventListener("resize", () => {
      const [place, columns] = [this.place, this.columns];
      this.resize(this.#count);
      if (columns !== this.columns) this.place = place;
      listener.moved();
    });
  }

  get #full() {
    return Math.ceil(this.#count / this.columns) * this.#row;
  }

  get #height() {
    return Math.min(this.#full, TALLEST);
  }

  /** How far the top of the window is below the top of the list, in pixels. */
  get #depth() {
    return this.#shift - this.frame.getBoundingClientRect().top;
  }

  /**
   * @param {number} y
   * @param {number} height That of the page or of the list, whichever `y` is measured on.
   */
  #shiftAt(y, height) {
    return Math.round(
      (this.#full - this.#height) * clamped((y - MARGIN) / (height - 2 * MARGIN)) || 0,
    );
  }

  /** @param {number} y On the list. */
  #goTo(y) {
    this.#shift = this.#shiftAt(y, this.#full);
    if (Math.abs(y - this.#shift - scrollY) >= 1) scrollTo(0, y - this.#shift);
    this.#lastY = scrollY;
  }

  /** @param {number} count */
  resize(count) {
    const { gridTemplateColumns, gridAutoRows, rowGap } = getComputedStyle(this.grid);
    this.columns = gridTemplateColumns.split(" ").length;
    this.#row = Number.parseFloat(gridAutoRows) + Number.parseFloat(rowGap);
    this.#count = count;
    this.frame.style.height = `${this.#height}px`;
    this.#shift = Math.min(this.#shift, this.#full - this.#height);
  }

  /** The index at the top of the window, with a fraction. Null at the top of the page. */
  get place() {
    return scrollY ? (this.#depth / this.#row) * this.columns : null;
  }

  set place(index) {
    const top = this.frame.getBoundingClientRect().top + scrollY;
    this.#goTo(index === null ? 0 : top + (index / this.columns) * this.#row);
  }

  /**
   * Scrolls to an item, unless its row is clear of the header and wholly in sight.
   * @param {number} index
   */
  reveal(index) {
    const row = Math.floor(index / this.columns);
    const y = row * this.#row - this.#depth;
    const header = Math.max(
      0,
      document.querySelector("header")?.getBoundingClientRect().bottom ?? 0,
    );
    const step = y < header ? y - header - 8 : Math.max(0, y + this.#row - innerHeight);
    if (step) this.#goTo(scrollY + this.#shift + step);
  }

  /** Returns the first index that should be present, and the one after the last. */
  range() {
    const rows = Math.ceil(this.#count / this.columns);
    const top = Math.max(0, Math.min(Math.floor(this.#depth / this.#row), rows) - SPARE_ROWS);
    const bottom = Math.max(
      top + 1,
      Math.ceil((this.#depth + innerHeight) / this.#row) + SPARE_ROWS,
    );
    this.grid.style.top = `${top * this.#row - this.#shift}px`;
    return { first: top * this.columns, end: Math.min(this.#count, bottom * this.columns) };
  }
}
