// A Web Worker that runs the checker in Pyodide. `python.js` starts it and reads its messages.

const send = (kind, content) => postMessage({kind, content});
const fail = error => send("error", String(error?.message ?? error));
let check;

// Pyodide does not pass on every failure to load. After some of them, it would wait forever.
const instantiate = WebAssembly.instantiateStreaming;
WebAssembly.instantiateStreaming = (...args) => instantiate(...args).catch(fail);
onunhandledrejection = event => {
  event.preventDefault();
  if (!check) fail(event.reason);
};

async function load({pyodide, archive}) {
  const [python, files] = await Promise.all([
    import(pyodide + "pyodide.mjs").then(({loadPyodide}) => loadPyodide({packages: ["numpy"]})),
    fetch(archive).then(response => {
      if (!response.ok) throw new Error(`${archive} gave the status ${response.status}`);
      return response.arrayBuffer();
    }),
  ]);
  if (!python.loadedPackages.numpy) throw new Error("NumPy could not be downloaded");
  python.unpackArchive(files, "zip");
  check = python.pyimport("in_browser").check;
}

onmessage = async ({data}) => {
  try {
    send("done", check ? JSON.parse(check(data.name, data.text, send)) : await load(data));
  } catch (error) {
    fail(error);
  }
};
