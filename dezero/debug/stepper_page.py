"""The HTML template for a backward pass. `stepper` fills in $svg, $steps and the colour $red."""

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>A backward pass</title>
<style>
  body { margin: 0; height: 100dvh; display: flex; flex-direction: column; background: #fff;
         color: #1c2430; font: 15px/1.45 system-ui, Helvetica, sans-serif; }
  header, footer { flex: none; padding: 8px 14px; background: #f3f6fa; }
  header { display: flex; flex-wrap: wrap; gap: 10px; align-items: center;
           border-bottom: 1px solid #d5dde8; }
  h1 { margin: 0 14px 0 0; font-size: 17px; }
  button { padding: 7px 14px; font: inherit; color: #24589b; background: #fff; cursor: pointer;
           border: 1px solid #3d7cc9; border-radius: 6px; }
  button:disabled { opacity: .35; cursor: default; }
  input { flex: 1; width: 50px; max-width: 320px; accent-color: #3d7cc9; }
  small { margin-left: auto; color: #667080; }
  main { flex: 1; display: flex; overflow: auto; padding: 8px; }
  svg { flex: none; margin: auto; max-width: 100%; height: auto; }
  footer { box-sizing: border-box; height: 230px; max-height: 55%; overflow: auto;
           border-top: 1px solid #d5dde8; }
  footer p { margin: 0 0 4px; }
  .row, .equation { display: flex; flex-wrap: wrap; align-items: center; }
  .row { gap: 2px 32px; padding: 4px 0; border-top: 1px solid #d5dde8; }
  .name { min-width: 9em; overflow-wrap: anywhere; }
  .equation { gap: 2px 8px; }
  .term { display: flex; gap: 8px; align-items: center; }
  .label { font-size: 12px; line-height: 1.2; color: #566070; text-align: center; }
  pre { margin: 0; font: 14px/1.35 monospace; text-align: center; }
  .equation:last-child .term:last-child pre { color: $red; font-weight: 700; }
  @media (max-width: 760px) {
    h1, small { display: none; }
    footer { height: 310px; }
    .name { width: 100%; }
  }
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
  <p><b id="text"></b> <span id="note"></span></p>
  <div id="rows"></div>
</footer>
<script>
const steps = $steps;
const last = steps.length - 1;
const byId = id => document.getElementById(id);
const all = selector => document.querySelectorAll(selector);
const gradientTexts = node => all(node + ' text[fill="$red"]');
const main = document.querySelector("main");
const svg = main.firstElementChild;
let current = 0;

function element(tag, className, ...children) {
  const result = Object.assign(document.createElement(tag), {className});
  result.append(...children);  // a string becomes text, never markup
  return result;
}

function term([sign, label, lines]) {
  const box = element("div", "", element("div", "label", label));
  box.append(element("pre", "", lines.join("\\n")));
  return element("div", "term", sign, box);
}

// Only the picture scrolls. scrollIntoView would also scroll a page that embeds this one.
function scrollToNode(node) {
  const inner = node.getBoundingClientRect(), outer = main.getBoundingClientRect();
  main.scrollBy((inner.left + inner.right - outer.left - outer.right) / 2,
                (inner.top + inner.bottom - outer.top - outer.bottom) / 2);
}

function show(index) {
  current = Math.max(0, Math.min(last, index));
  const step = steps[current];

  // Replay from the first step, so that the same code moves forward and back.
  gradientTexts(".node").forEach(text => text.textContent = "");
  for (const row of steps.slice(0, current + 1).flatMap(step => step.rows))
    gradientTexts("#" + row.node).forEach((text, i) => text.textContent = row.now[i]);

  all(".active, .changed").forEach(part => part.classList.remove("active", "changed"));
  if (step.node) {
    byId(step.node).classList.add("active");
    scrollToNode(byId(step.node));
  }
  byId("rows").replaceChildren();
  for (const row of step.rows) {
    byId(row.node).classList.add("changed");
    if (row.node !== step.node)
      all(".edge." + row.node + "." + step.node).forEach(edge => edge.classList.add("active"));
    const name = element("div", "name", "gradient of ", element("b", "", row.name));
    const equations = row.equations.map(terms => element("div", "equation", ...terms.map(term)));
    byId("rows").append(element("div", "row", name, ...equations));
  }
  byId("note").textContent = step.note;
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
svg.style.minWidth = 1.1 * svg.viewBox.baseVal.width + "px";  // scroll, so text stays readable
show(0);
</script>
</html>
"""
