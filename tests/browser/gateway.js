// Drives the real binary on a scratch state folder.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const BINARY = path.resolve(process.env.ASSENT_BUILD ?? path.join(import.meta.dirname, "../../build"), "assent");
const SANITIZER_REPORT = /ERROR: \w+Sanitizer|runtime error:/;
const ENVIRONMENT = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^ASSENT_|_proxy$/i.test(name)));

/** Only ever reached when something hangs: no test measures time. */
export const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 60_000);

/** Polls until `probe` returns something true, and returns that. */
export async function eventually(probe) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const value = await probe();
    if (value) {
      return value;
    }
    assert(Date.now() < deadline, `gave up waiting for ${probe}`);
    await sleep(25);
  }
}

class Client {
  constructor(gateway, name, token) {
    Object.assign(this, { gateway, name, token });
  }

  async call(route, body) {
    const response = await fetch(this.gateway.address + route, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${this.token}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    const reply = await response.json();
    assert(response.ok, `${route}: ${reply.detail}`);
    return reply;
  }

  submit = (tool, args, fields) => this.call("/v1/actions", { tool, args, ...fields });
  shell = (command, fields) => this.submit("shell", { command }, fields);
  fetch = ({ id }) => this.call(`/v1/actions/${id}`);
  wait = ({ id }) => this.call(`/v1/actions/${id}?wait=60`);
  approve = ({ id, digest }, fields) => this.call(`/v1/actions/${id}/approve`, { digest, ...fields });
  reject = ({ id }, comment) => this.call(`/v1/actions/${id}/reject`, { comment });
}

export class Gateway {
  scratch = fs.mkdtempSync(path.join(os.tmpdir(), "assent-browser-"));
  folder = path.join(this.scratch, "state");
  log = "";
  port = 0;
  scheme = "http";
  /** People's, by name. */
  tokens = new Map();
  /** Other origins that a test's pages may visit. */
  peers = [];

  /** Without a policy, it has the one that `init` writes. */
  constructor(policy, config) {
    this.command("init");
    if (policy) {
      this.write("policy.yaml", policy);
    }
    if (config) {
      this.write("assent.yaml", config);
    }
  }

  /** By name, since browsers offer no passkeys to an address. */
  get url() {
    return `${this.scheme}://localhost:${this.port}`;
  }

  get address() {
    return `${this.scheme}://127.0.0.1:${this.port}`;
  }

  command(...words) {
    return execFileSync(BINARY, [...words, "--dir", this.folder],
      { env: ENVIRONMENT, encoding: "utf8", stdio: "pipe" }).trim();
  }

  /** Runs shell commands as an operator would. */
  script(text) {
    const env = { ...ENVIRONMENT, ASSENT_DIR: this.folder, PATH: `${path.dirname(BINARY)}:${process.env.PATH}` };
    execFileSync("sh", ["-ec", text], { env, stdio: "pipe" });
  }

  write(name, content) {
    fs.writeFileSync(path.join(this.folder, name), typeof content === "string" ? content : JSON.stringify(content));
  }

  async start() {
    const offset = this.log.length;
    this.process =
      spawn(BINARY, ["serve", "--dir", this.folder, "--listen", `127.0.0.1:${this.port}`], { env: ENVIRONMENT });
    for (const stream of [this.process.stdout, this.process.stderr]) {
      stream.on("data", (text) => (this.log += text));
    }
    const [, port] = await eventually(() => {
      assert.equal(this.process.exitCode, null, this.log);
      return /listening on https?:\/\/127.0.0.1:(\d+)\D/.exec(this.log.slice(offset));
    });
    this.port = Number(port);
    return this;
  }

  /** Starts it again on the same port, with these settings. */
  async configure(config) {
    await this.stop();
    this.write("assent.yaml", config);
    this.scheme = config.tls ? "https" : "http";
    await this.start();
  }

  async reload(policy) {
    const offset = this.log.length;
    this.write("policy.yaml", policy);
    this.process.kill("SIGHUP");
    await eventually(() => /policy (is in force|is unchanged|not reloaded|awaits)/.test(this.log.slice(offset)));
  }

  async stop() {
    if (this.process.exitCode === null && this.process.kill()) {
      await once(this.process, "exit");
    }
    assert(this.process.exitCode === 0 && !SANITIZER_REPORT.test(this.log), this.log);
  }

  async remove() {
    await this.stop().finally(() => fs.rmSync(this.scratch, { recursive: true, force: true }));
  }

  agent(name = "bot") {
    return new Client(this, name, this.command("agent", "add", name));
  }

  user(name = "bo", roles = ["approver"], groups = []) {
    const flags = [...roles.map((role) => `--role=${role}`), ...groups.map((group) => `--group=${group}`)];
    this.tokens.set(name, this.command("user", "add", name, ...flags));
    return new Client(this, name, this.tokens.get(name));
  }

  invite(name) {
    return /#invite=(\S+)/.exec(this.command("user", "invite", name))[1];
  }

  /** Puts files into an agent's workspace, as its owner's. */
  furnish(agent, files) {
    const { uid, gid } = fs.statSync(this.workspace(agent));
    for (const [name, content] of Object.entries(files)) {
      fs.writeFileSync(this.workspace(agent, name), content);
      fs.chownSync(this.workspace(agent, name), uid, gid);
    }
  }

  /** Makes an agent's workspace a git repository, with these files in one commit. */
  repository(agent, files) {
    this.furnish(agent, files);
    const script = "git init -qb main; git add .; git -c user.name=Ana -c user.email=ana@example.com commit -qm Begin";
    const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: path.join(this.scratch, "gitconfig") };
    fs.writeFileSync(env.GIT_CONFIG_GLOBAL, "[safe]\ndirectory = *\n");
    execFileSync("sh", ["-ec", `${script}; chown -R --reference=. .`], { cwd: this.workspace(agent), env });
  }

  workspace = (agent, name = "") => path.join(this.folder, "workspaces", agent, name);
}

/** A policy that gives the agent `bot` this profile. */
export const oneProfile = (profile) => ({ version: 1, agents: { bot: "main" }, profiles: { main: profile } });
