// Connects the form of an exercise to its editor, the browser's storage and Python.
"use strict";

(() => {
  const byId = id => document.getElementById(id);
  const form = byId("exercise");
  const area = byId("answer");
  const {name, preamble} = form.dataset;
  // The lines have the numbers that they have in the file, where the task comes before them.
  const editor = new Editor(area, byId("lines"), preamble.split("\n").length);
  const file = () => preamble + editor.text;

  function warn(text) {
    byId("notice").textContent = text;
    byId("notice").hidden = false;
  }

  function show(state, status, report = "") {
    byId("outcome").dataset.state = state;
    byId("status").textContent = status;
    byId("report").textContent = report;
    byId("report").hidden = !report;
  }

  // Saving

  const key = `dezero-answer:${name}`;

  function withStorage(action) {
    try {
      action(localStorage);
    } catch {
      warn("This browser does not let the page save your answer. Press Download to keep it.");
    }
  }

  const restore = () => withStorage(storage => editor.text = storage.getItem(key) ?? editor.text);
  restore();
  // The Back button can bring back a page that is older than the saved answer.
  addEventListener("pageshow", event => event.persisted && restore());
  area.addEventListener("input", () => withStorage(storage => {
    if (editor.text === area.defaultValue) storage.removeItem(key);
    else storage.setItem(key, editor.text);
  }));
  // Follow edits in other tabs, so that an old tab cannot overwrite a newer answer.
  addEventListener("storage", event => {
    if (event.key === key) editor.text = event.newValue ?? area.defaultValue;
  });

  byId("restart").onclick = () => {
    if (editor.text === area.defaultValue) return;
    if (!confirm("Replace your answer with the starting code? To keep it, download it first."))
      return;
    editor.replace(area.defaultValue);
    show("", "The starting code is back. To undo this, press Ctrl+Z in the editor.");
  };

  byId("download").onclick = () => {
    const link = document.createElement("a");
    link.href = "data:text/x-python;charset=utf-8," + encodeURIComponent(file());
    link.download = `${name}.py`;
    link.click();
  };

  // Hints

  const hints = [...byId("hints").children];

  function offerHint() {
    const next = hints.findIndex(hint => hint.hidden);
    byId("hint").disabled = next < 0;
    byId("hint").textContent = next < 0 ? "No more hints" : `Hint ${next + 1} of ${hints.length}`;
  }

  byId("hint").onclick = () => {
    hints.find(hint => hint.hidden).hidden = false;
    offerHint();
  };
  offerHint();

  // Checking

  if (location.protocol === "file:") {
    warn("This page was opened as a file, so the browser cannot start Python. In the site's " +
      "folder, run “python -m http.server --bind 127.0.0.1”, and open http://127.0.0.1:8000. " +
      "Copy your answer first, because each address has its own saved answers.");
    byId("check").disabled = true;
  }

  // Each check gets a new Python, since an answer can change the modules that it imports.
  // That Python loads while the reader reads the diagnosis and edits.
  let python = null;

  function prepare() {
    if (python || byId("check").disabled) return;
    const started = python = new Python(form.dataset);
    started.loaded.catch(() => {  // the next check tries again, and reports a failure
      started.end();
      if (python === started) python = null;
    });
  }

  function explain(error, stage, seconds) {
    const where = stage ? ` at the stage '${stage}'` : "";
    return {
      stop: `You stopped the check${where}.`,
      time: `Your code was still running${where} after ${seconds} s, so it was stopped. Look for ` +
        "a loop that never ends, or for repeated work. If this device is slow, raise the time limit.",
      crash: `Python itself stopped${where}. In a browser, this happens when calls or objects ` +
        "are nested very deeply, or when memory runs out. If your code does neither, press " +
        "Download and check the file in a terminal.",
      load: "Python could not be loaded. Check your connection and any content blocker, and " +
        "press Check again. Without a network, use a site that was built with “make " +
        "docs-offline”, or press Download and check the file in a terminal.",
    }[error.reason];
  }

  function setRunning(running) {
    const [from, to] = (running ? ["check", "stop"] : ["stop", "check"]).map(byId);
    to.disabled = false;
    if (document.activeElement === from) to.focus();
    from.disabled = true;
  }

  async function check() {
    prepare();
    const [current, text, seconds] = [python, file(), byId("seconds").valueAsNumber];
    const progress = {stage: "", printed: ""};
    byId("stop").onclick = () => current.end();
    setRunning(true);
    editor.mark(null);
    show("running", "Loading Python. The first time, this downloads about 20 MB.");
    try {
      const outcome = await current.check(name, text, seconds, (kind, content) => {
        progress[kind] = content;
        show("running", `Checking the stage '${progress.stage}'.`);
      });
      if (outcome.passed) show("passed", "Your answer passes.", outcome.text);
      else show("failed", "Your answer does not pass yet.", outcome.text);
      if (file() === text) editor.mark(outcome.line);
    } catch (error) {
      const printed = progress.printed && `Your code printed:\n${progress.printed}\n`;
      show("stopped", explain(error, progress.stage, seconds), printed + error.message);
    } finally {
      current.end();
      python = null;
      setRunning(false);
    }
    if (byId("outcome").dataset.state === "failed") prepare();
    byId("outcome").scrollIntoView({block: "nearest"});
  }

  area.addEventListener("focus", prepare);
  area.addEventListener("input", prepare);
  area.addEventListener("keydown", event => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) byId("check").click();
  });
  form.onsubmit = event => {
    event.preventDefault();
    check();
  };
})();
