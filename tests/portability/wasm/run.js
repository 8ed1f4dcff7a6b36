const assert = require("node:assert/strict");
const path = require.resolve("../target/node/wasm.js");
const wasm = require(path);

async function main() {
  assert.deepEqual(await wasm.outage(), [
    "the attempt timed out Open",
    "the circuit breaker is open Open",
    "answered Closed",
  ]);

  assert.equal(wasm.own_runtime(), 7);
  setTimeout(wasm.make_ready, 5);
  assert.ok(await wasm.poll_without_pause());

  const seconds = wasm.seconds_until(new Date(Date.now() + 3600e3).toUTCString());
  assert.ok(3500 < seconds && seconds <= 3600);

  const firstWaitOfNewInstance = () => {
    delete require.cache[path];
    return require(path).random_wait();
  };
  assert.notEqual(firstWaitOfNewInstance(), firstWaitOfNewInstance());
  console.log("wasm: ok");
}

// Stays a failure if Node runs out of timers before the record_trace ends.
process.exitCode = 1;
main().then(() => (process.exitCode = 0));
