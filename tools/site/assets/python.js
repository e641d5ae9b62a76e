// One Python in a Web Worker. Ending the worker stops any code, even an endless loop.
"use strict";

// `reason` is "load", "crash", "time" or "stop".
class Interrupted extends Error {
  constructor(reason, detail = "") {
    super(detail);
    this.reason = reason;
  }
}

class Python {
  static #root = new URL("..", document.currentScript.src);
  #worker = new Worker(new URL("assets/worker.js", Python.#root), {type: "module"});
  #reject;

  // Loading starts immediately. The addresses are absolute, or relative to the root of the site.
  constructor({pyodide, archive}) {
    const absolute = address => new URL(address, Python.#root).href;
    this.loaded = this.#request({pyodide: absolute(pyodide), archive: absolute(archive)}, "load");
  }

  // Resolves to {passed, line, text}. Meanwhile, `onProgress` gets each "stage" and "printed".
  async check(name, text, seconds, onProgress = () => {}) {
    await this.loaded;
    const timer = setTimeout(() => this.end("time"), 1000 * seconds);
    try {
      return await this.#request({name, text}, "crash", onProgress);
    } finally {
      clearTimeout(timer);
    }
  }

  end(reason = "stop") {
    this.#worker.terminate();
    this.#reject(new Interrupted(reason));
  }

  #request(message, failure, onProgress) {
    return new Promise((resolve, reject) => {
      this.#reject = reject;
      this.#worker.onerror = event => {
        event.preventDefault();
        reject(new Interrupted(failure, event.message));
      };
      this.#worker.onmessage = ({data: {kind, content}}) => {
        if (kind === "done") resolve(content);
        else if (kind === "error") reject(new Interrupted(failure, content));
        else onProgress(kind, content);
      };
      this.#worker.postMessage(message);
    });
  }
}
