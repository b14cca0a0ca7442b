// Live updates. Browsers allow six connections to a host, so one tab holds the stream of
// server-sent events and passes it on to the others.

const SILENCE_MS = 15_000; // three missed heartbeats
const RETRY_MS = 1500;
const PAUSE_MS = 300;

const tabs = new BroadcastChannel("assent");
/** @type {Set<(event: LiveEvent) => void>} */
const listeners = new Set();

/** @param {LiveEvent} event */
const deliver = (event) => [...listeners].forEach((listener) => listener(event));
tabs.addEventListener("message", ({ data }) => deliver(data));

/** Tells this tab and every other. @param {LiveEvent} event */
export function announce(event) {
  tabs.postMessage(event);
  deliver(event);
}

/** @param {AbortSignal | null} signal @param {(event: LiveEvent) => void} listener */
export function listen(signal, listener) {
  if (!signal?.aborted) {
    listeners.add(listener);
    signal?.addEventListener("abort", () => listeners.delete(listener));
  }
}

const CHANGES_OF_RIGHTS = ["user.set", "agent.set", "policy.loaded", "freeze.set", "grant.created", "grant.revoked"];

/** Whether it can change what somebody may do with an action that waits. @param {LiveEvent} event */
export const concernsRights = ({ name }) => CHANGES_OF_RIGHTS.includes(name);

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {string} block */
function relay(block) {
  const name = /(?:^|\n)event: ?([^\n]*)/.exec(block)?.[1];
  if (name === "heartbeat") {
    announce({ name: "online" });
  } else if (name) {
    announce({ ...JSON.parse(/(?:^|\n)data: ?([^\n]*)/.exec(block)?.[1] ?? "{}"), name });
  }
}

/** Returns if the gateway ended or refused the stream. @param {AbortSignal} signal */
async function readStream(signal) {
  const connection = new AbortController();
  const hangUp = () => connection.abort();
  let silence = setTimeout(hangUp, SILENCE_MS);
  signal.addEventListener("abort", hangUp, { signal: connection.signal });
  addEventListener("offline", hangUp, { signal: connection.signal });
  try {
    const response = await fetch("/v1/events", { signal: connection.signal });
    if (response.status === 401) {
      return;
    }
    if (!response.ok || !response.body) {
      throw new Error("no stream");
    }
    // Pages fetch what they show afresh, which covers whatever happened without a stream.
    announce({ name: "sync" });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      clearTimeout(silence);
      silence = setTimeout(hangUp, SILENCE_MS);
      const blocks = (rest + part.value).split("\n\n");
      rest = blocks.pop() ?? "";
      blocks.forEach(relay);
    }
  } finally {
    clearTimeout(silence);
    hangUp();
  }
}

/** @param {AbortSignal} signal */
export function connect(signal) {
  async function lead() {
    while (!signal.aborted) {
      const name = await readStream(signal).then(() => "session", () => "offline");
      if (!signal.aborted) {
        announce({ name });
        await sleep(RETRY_MS);
      }
    }
  }
  // Plain HTTP has no locks, and there each tab has a stream of its own.
  (navigator.locks?.request("assent-events", { signal }, lead) ?? lead()).catch(() => {});
}

/**
 * Runs `load` now, and again after each event that matters: one run at a time, a burst as one.
 * Only the first run's failure is thrown. After a later one, the next heartbeat tries again.
 * @param {AbortSignal} signal
 * @param {(event: LiveEvent) => unknown} matters
 * @param {() => Promise<void>} load
 * @returns {Promise<() => Promise<void>>} Runs it once more, in its turn.
 */
export async function keepCurrent(signal, matters, load) {
  let last = load();
  let [isQueued, hasFailed] = [false, false];
  const again = () => (last = last.catch(() => {}).then(() => signal.aborted ? undefined : load()));
  listen(signal, async (event) => {
    if (!isQueued && (event.name === "sync" || (hasFailed && event.name === "online") || matters(event))) {
      isQueued = true;
      await Promise.allSettled([last, sleep(PAUSE_MS)]);
      isQueued = false;
      hasFailed = await again().then(() => false, () => true);
    }
  });
  await last;
  return again;
}
