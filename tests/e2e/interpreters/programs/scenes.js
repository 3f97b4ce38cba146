// scenes.js SCENE: workers with uneven shares, or an event loop that only waits for a timer.
const { Worker, isMainThread, workerData } = require('worker_threads');

function churn(turns) {
  let value = 1;
  for (let i = 0; i < turns; i++) value = (value * 31 + i) % 1000003;
  return value;
}

if (!isMainThread) {
  churn(workerData);
} else if (process.argv[2] === 'uneven') {
  for (const turns of [2e7, 1.5e8]) new Worker(__filename, { workerData: turns });
} else {
  setTimeout(() => console.log('done'), 600);
}
