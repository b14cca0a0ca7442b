// The system's Chromium, which can reach nothing but this machine.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { chromium } from "playwright-core";
import { PATIENCE_MS } from "./gateway.js";

// The first three would load the address bar's own pages into each new profile, at a second apiece.
// A list of ours replaces Playwright's, so the rest are those of its own that still matter here.
const UNUSED_FEATURES = [
  "WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "SpareRendererForSitePerProcess",
  "AimEnabled", "AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "HttpsUpgrades",
  "LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints", "PaintHolding", "PreconnectToSearch",
];

export function findProgram(name, variable) {
  const found = process.env[variable] ??
    process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, name)).find(fs.existsSync);
  assert(found, `install ${name}, or name it in ${variable}`);
  return found;
}

export function launch() {
  return chromium.launch({
    executablePath: findProgram("chromium", "CHROMIUM"),
    args: [
      "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
      "--disable-component-update", "--disable-sync", "--no-proxy-server", `--disable-features=${UNUSED_FEATURES}`,
      "--host-resolver-rules=MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}

/** A browser profile of its own. `problems` collects what no page may ever do. */
export async function newContext(browser, gateway, problems, options) {
  const context = await browser.newContext({
    baseURL: gateway.url, viewport: { width: 1280, height: 800 }, locale: "en-US", ...options,
  });
  context.setDefaultTimeout(PATIENCE_MS);
  context.on("weberror", (failure) => problems.push(failure.error().stack));
  context.on("dialog", (dialog) => problems.push(`a script opened a dialog: ${dialog.message()}`));
  context.on("request", (request) =>
    [gateway.url, ...gateway.peers].includes(new URL(request.url()).origin) || problems.push(request.url()));
  context.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource")) {
      problems.push(message.text());
    }
  });
  return context;
}

/** Gives the context a session without going through the page. Only one by invite can add a passkey. */
export async function signIn(context, gateway, name, proof = { token: gateway.tokens.get(name) }) {
  const response = await fetch(`${gateway.address}/v1/session`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(proof),
  });
  assert(response.ok, await response.text());
  await context.addCookies(response.headers.getSetCookie().map((line) => {
    const [, cookie, value] = /^([^=]+)=([^;]*)/.exec(line);
    return { name: cookie, value, url: gateway.url, httpOnly: true };
  }));
}
