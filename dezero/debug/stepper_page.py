"""The HTML template for a backward pass. `stepper` fills in $svg, $steps and the colour $red."""

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>A backward pass</title>
<style>
  body { margin: 0; height: 100vh; display: flex; flex-direction: column; background: #fff;
         color: #1c2430; font: 15px/1.45 system-ui, Helvetica, sans-serif; }
  header, footer { flex: none; padding: 12px 20px; background: #f3f6fa; }
  header { display: flex; flex-wrap: wrap; gap: 10px; align-items: center;
           border-bottom: 1px solid #d5dde8; }
  h1 { margin: 0 14px 0 0; font-size: 17px; }
  button { padding: 5px 16px; font: inherit; color: #24589b; background: #fff; cursor: pointer;
           border: 1px solid #3d7cc9; border-radius: 6px; }
  button:disabled { opacity: .35; cursor: default; }
  input { flex: 1; max-width: 320px; accent-color: #3d7cc9; }
  small { margin-left: auto; color: #667080; }
  main { flex: 1; display: flex; overflow: auto; padding: 16px; }
  svg { flex: none; margin: auto; max-width: 100%; height: auto; }
  footer { height: 140px; overflow: auto; border-top: 1px solid #d5dde8; }
  footer p { margin: 0 0 6px; font-weight: 600; }
  th, td { padding: 1px 28px 1px 0; text-align: left; vertical-align: top; white-space: pre; }
  th { font-size: 12px; font-weight: 400; color: #667080; }
  td + td { font: 14px/1.55 monospace; }
  td:last-child { color: $red; font-weight: 700; }
  .node text { white-space: pre; }
  .node.active > path, .node.active > polygon { fill: #ffe45c; stroke: #1c2430; stroke-width: 2; }
  .node.changed > polygon { stroke: $red; stroke-width: 2.5; }
  .edge.active > * { stroke: $red; stroke-width: 2; }
  .edge.active > polygon { fill: $red; }
</style>
<header>
  <h1>A backward pass</h1>
  <button id="back">Back</button>
  <button id="next">Next</button>
  <input id="slider" type="range" min="0" aria-label="Step">
  <span id="count"></span>
  <small>Keys: &larr; &rarr; Home End</small>
</header>
<main>$svg</main>
<footer aria-live="polite">
  <p id="text"></p>
  <table id="gradients">
    <thead><tr><th>gradient of<th>had<th>receives<th>has now</thead>
    <tbody id="rows"></tbody>
  </table>
</footer>
<script>
const steps = $steps;
const last = steps.length - 1;
const byId = id => document.getElementById(id);
const all = selector => document.querySelectorAll(selector);
const gradientTexts = node => all(node + ' text[fill="$red"]');
let current = 0;

function show(index) {
  current = Math.max(0, Math.min(last, index));
  const step = steps[current];

  // Replay from the first step, so that the same code moves forward and back.
  gradientTexts(".node").forEach(text => text.textContent = "");
  for (const row of steps.slice(0, current + 1).flatMap(step => step.rows))
    gradientTexts("#" + row.node).forEach((text, i) => text.textContent = row.now[i]);

  all(".active, .changed").forEach(element => element.classList.remove("active", "changed"));
  if (step.node) {
    byId(step.node).classList.add("active");
    byId(step.node).scrollIntoView({block: "center", inline: "center"});
  }
  byId("rows").replaceChildren();
  for (const row of step.rows) {
    byId(row.node).classList.add("changed");
    if (row.node !== step.node)
      all(".edge." + row.node + "." + step.node).forEach(edge => edge.classList.add("active"));
    const line = byId("rows").insertRow();
    for (const lines of [[row.name], row.had, row.gets, row.now])
      line.insertCell().textContent = lines.join("\\n") || "nothing";
  }
  byId("gradients").hidden = !step.rows.length;
  byId("text").textContent = step.text;
  byId("count").textContent = "step " + current + " of " + last;
  byId("slider").value = current;
  byId("back").disabled = current === 0;
  byId("next").disabled = current === last;
}

byId("back").onclick = () => show(current - 1);
byId("next").onclick = () => show(current + 1);
byId("slider").max = last;
byId("slider").oninput = event => show(Number(event.target.value));
document.onkeydown = event => {
  const keys = {ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: last};
  if (event.key in keys && !(event.altKey || event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    show(keys[event.key]);
  }
};
all("svg title").forEach(title => title.remove());  // Graphviz's tooltips are only node numbers
show(0);
</script>
</html>
"""
