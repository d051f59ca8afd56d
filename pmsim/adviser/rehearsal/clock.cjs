// Loaded into each of OpenClaw's processes and threads, before its own code. It moves their clock,
// keeps them to this machine, and ends them with the rehearsal.
//
// The file that PMSIM_CLOCK names holds the milliseconds by which the clock is ahead.
const fs = require("node:fs");
const net = require("node:net");
const threads = require("node:worker_threads");

const { Date: RealDate, setInterval: realSetInterval } = globalThis;
const readOffset = () => Number(fs.readFileSync(process.env.PMSIM_CLOCK, "utf8"));

// Threads share one offset, so that a jump reaches them all at once.
const shared = threads.getEnvironmentData("pmsim") ?? new SharedArrayBuffer(8);
threads.setEnvironmentData("pmsim", shared);
const offset = new Float64Array(shared);
const now = () => RealDate.now() + offset[0];

globalThis.Date = new Proxy(RealDate, {
  apply: () => new RealDate(now()).toString(),
  construct: (target, given, derived) =>
    Reflect.construct(target, given.length ? given : [now()], derived),
  get: (target, key) => (key === "now" ? now : target[key]),
});

// After a jump only the scheduler's timer is rung. Ringing the others would time out their tasks.
let scheduler;
globalThis.setTimeout = new Proxy(setTimeout, {
  apply(target, self, given) {
    const [callback] = given;
    const timer = Reflect.apply(target, self, given);
    if (String(callback).includes("onTimer(state)")) scheduler = { timer, callback };
    return timer;
  },
});

// OpenClaw would take a jump for a machine that has slept, and restart its channels.
globalThis.setInterval = (callback, ...rest) =>
  realSetInterval(String(callback).includes("hostThawRecovery") ? () => {} : callback, ...rest);

function followTheFile() {
  let wanted;
  try {
    wanted = readOffset();
  } catch {
    process.kill(process.pid, "SIGKILL"); // The rehearsal is over.
  }
  if (wanted === offset[0]) return;
  offset[0] = wanted;
  if (scheduler && !scheduler.timer._destroyed) {
    clearTimeout(scheduler.timer);
    scheduler.callback();
  }
}
if (threads.isMainThread) {
  followTheFile();
  realSetInterval(followTheFile, 20).unref();
}

const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...given) {
  const [target] = Array.isArray(given[0]) ? given[0] : net._normalizeArgs(given);
  if (target.path || ["127.0.0.1", "localhost", "::1", undefined].includes(target.host)) {
    return connect.apply(this, given);
  }
  process.nextTick(() => this.destroy(new Error(`a rehearsal does not reach ${target.host}`)));
  return this;
};

// OpenClaw starts some threads with an empty environment, so they would not load this file.
threads.Worker = class extends threads.Worker {
  constructor(script, options = {}) {
    const execArgv = [...(options.execArgv ?? []), "--require", __filename];
    super(script, { ...options, execArgv });
  }
};
require("node:module").syncBuiltinESMExports();
