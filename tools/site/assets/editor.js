// A textarea with line numbers and indentation.
"use strict";

class Editor {
  static #INDENT = "    ";
  #area;
  #lines;
  #tabLeaves = false;

  // `lines` lies under `area` and holds an invisible copy of its text, one element for each line.
  // Both wrap at the same places, so the copy gives the height and the positions of the numbers.
  constructor(area, lines, firstLine) {
    [this.#area, this.#lines, this.firstLine] = [area, lines, firstLine];
    area.addEventListener("input", () => this.#draw());
    area.addEventListener("keydown", event => this.#onKey(event));
    area.addEventListener("blur", () => this.#tabLeaves = false);
    this.#draw();
  }

  get text() {
    return this.#area.value;
  }

  set text(text) {
    this.#area.value = text;
    this.#draw();
  }

  // Replace all the text, as an edit that Ctrl+Z can undo.
  replace(text) {
    this.#area.focus();
    this.#area.select();
    this.#type(text);
  }

  // Highlight one line until the next edit. `null` highlights none.
  mark(number) {
    for (const line of this.#lines.children)
      line.classList.toggle("marked", Number(line.dataset.number) === number);
  }

  #draw() {
    this.#lines.replaceChildren(...this.text.split("\n").map((text, index) => {
      const line = document.createElement("div");
      line.dataset.number = this.firstLine + index;
      line.textContent = text || " ";
      return line;
    }));
  }

  #onKey(event) {
    if (event.key === "Shift" || event.isComposing) return;
    const tabLeaves = this.#tabLeaves;
    this.#tabLeaves = event.key === "Escape";
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Tab" && !tabLeaves) this.#indent(event.shiftKey);
    else if (event.key === "Enter") this.#newLine();
    else return;
    event.preventDefault();
  }

  #indent(outward) {
    const {selectionStart: start, selectionEnd: end} = this.#area;
    if (start === end && !outward) return this.#type(Editor.#INDENT);
    const from = this.#lineStart(start);
    const to = (this.text + "\n").indexOf("\n", Math.max(start, end - 1));
    const before = this.text.slice(from, to);
    const after = outward ? before.replace(/^ {1,4}/gm, "") : before.replace(/^/gm, Editor.#INDENT);
    if (after === before) return;
    this.#area.setSelectionRange(from, to);
    this.#type(after);
    const caret = Math.max(from, start + after.length - before.length);
    if (start === end) this.#area.setSelectionRange(caret, caret);
    else this.#area.setSelectionRange(from, from + after.length);
  }

  #newLine() {
    const start = this.#area.selectionStart;
    const line = this.text.slice(this.#lineStart(start), start);
    this.#type("\n" + line.match(/^ */)[0] + (/^[^#]*:\s*$/.test(line) ? Editor.#INDENT : ""));
  }

  #lineStart(position) {
    return this.text.slice(0, position).lastIndexOf("\n") + 1;
  }

  // Unlike an assignment to `value`, this keeps the browser's undo history.
  #type(text) {
    document.execCommand(text ? "insertText" : "delete", false, text);
  }
}
