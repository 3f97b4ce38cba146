// Run by `devtools`: compares the engine's slices with the totals on standard input.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {analyzeEvents} from '@paulirish/trace_engine/analyze-trace.mjs';

/** @type {{states: Record<string, number[]>, sites: Record<string, [number, number]>}} */
const expected = JSON.parse(fs.readFileSync(0, 'utf8'));
const {traceEvents} = JSON.parse(fs.readFileSync(process.argv[2], 'utf8'));
const {data} = (await analyzeEvents(traceEvents)).parsedTrace;

/** @type {typeof expected} */
const found = {states: {}, sites: {}};
const tasks = new Set();
let slices = 0;

/** @type {(name: string, ns: number) => void} */
function count(name, ns) {
  const [number, total] = found.sites[name] ?? [0, 0];
  found.sites[name] = [number + 1, total + ns];
}

for (const [pid, {threads}] of data.Renderer.processes) {
  for (const {entries, name: threadName} of threads.values()) {
    /** @type {Record<string, number>} */
    const states = {};
    for (const event of entries.filter(entry => entry.ph === 'X')) {
      assert(threadName && data.Renderer.entryToNode.has(event), `no place for ${event.ts}`);
      slices++;
      const ns = Math.round(event.dur * 1000);
      if (event.cat === 'state') states[event.name] = (states[event.name] ?? 0) + ns;
      if (event.cat === 'span') count(event.name, ns);
      if (event.cat === 'task' && !tasks.has(`${pid}/${event.args.task}`)) {
        tasks.add(`${pid}/${event.args.task}`);
        count(event.name, 0);
      }
    }
    for (const [state, ns] of Object.entries(states)) (found.states[state] ??= []).push(ns);
  }
}
Object.values(found.states).forEach(times => times.sort((a, b) => a - b));

// The engine draws no plain async events, which is what stretches are.
for (const event of traceEvents) if (event.cat === 'stretch') delete expected.sites[event.name];
assert.deepEqual(found, expected);

// Nor does it draw a flow that takes no time.
const starts = new Map(traceEvents.filter(one => one.ph === 's').map(one => [one.id, one.ts]));
const flows = traceEvents.filter(one => one.ph === 'f' && one.ts !== starts.get(one.id)).length;
assert.equal(data.Flows.flows.length, flows);
console.log(`${slices} slices and ${flows} flows, with the counts and times of stats`);
