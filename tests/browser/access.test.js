// Signing in and out: invites, passkeys, passwords, tokens, single sign-on, and HTTPS.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import tls from "node:tls";
import { oneProfile } from "./gateway.js";
import { buttonOf, dialogOf, looksRight, press, sees, serve, type } from "./harness.js";
import { addPasskey, plugInAuthenticator } from "./passkeys.js";

const PASSWORD = "correct horse battery";
const SIGNED_PAYMENTS = oneProfile({
  caller_tools: ["pay", "mail"], rules: [{ id: "pay", effect: "ask", tool: "pay", approval: { via: ["passkey"] } }],
});

const follow = (scope, name) => scope.getByRole("link", { name }).click();

function ageSessions(gateway, minutes) {
  const database = new DatabaseSync(path.join(gateway.folder, "assent.db"), { timeout: 10_000 });
  database.exec(`UPDATE tickets SET issued = issued - ${minutes * 60_000}`);
  database.close();
}

test("a first visit ends with a passkey, however late, and that alone signs in", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({}));
  gateway.user("bo");
  gateway.peers.push(gateway.address);
  assert(gateway.log.includes(`the dashboard is at ${gateway.url}\n`));
  gateway.write("assent.yaml", { listen: `127.0.0.1:${gateway.port}` });
  const link = gateway.command("user", "invite", "bo");
  assert(link.startsWith(`${gateway.url}/sign-in#`));

  const page = await open(null, link.replace(gateway.url, gateway.address));
  const authenticator = await plugInAuthenticator(page);
  await sees(page, "Passkeys work only at localhost");
  await looksRight(page);
  await follow(page, "Open the link at localhost");
  await press(page, "Continue");
  await sees(page, "Choose how you will sign in next time.");
  await looksRight(page);
  await press(page, "Sign out");
  await sees(dialogOf(page), "you will need a new invite link");
  await press(page, "Cancel");
  await follow(page, "Inbox");
  await sees(page, "You have no way to sign in again.");
  ageSessions(gateway, 60);
  await follow(page, "Add a passkey or a password");
  await type(page, "Name of the passkey", "Laptop");
  await press(page, "Add a passkey");
  await sees(page, "Next time, sign in with your passkey.");

  await press(page, "Sign in again to change passkeys");
  await looksRight(page);
  await press(page, "Sign in with a passkey");
  await press(page, "Remove: Laptop");
  await sees(dialogOf(page), "This is your last way to sign in.");
  await press(page, "Cancel");
  await press(page, "Sign out");

  const action = await gateway.agent().shell("echo hello");
  await page.goto(action.url.replace(gateway.url, gateway.address));
  await follow(page, "localhost");
  await buttonOf(page, "Sign in with a passkey").waitFor();
  await looksRight(page);
  await press(page, "Sign in with a passkey");
  await buttonOf(page, "Approve").waitFor();
  assert.equal(page.url(), action.url);
  assert.equal(await page.getByText("You have no way to sign in again.").count(), 0);

  // The same key, as one that browsers cannot discover.
  const { credentials: [credential] } = await authenticator("getCredentials");
  await authenticator("clearCredentials");
  await authenticator("addCredential",
    { credential: { ...credential, isResidentCredential: false, userHandle: undefined } });
  await follow(page, "bo Account");
  await press(page, "Sign out");
  await press(page, "Sign in with a passkey");
  await sees(page, "this device has no passkey that fits");
  await authenticator("clearCredentials");
  await authenticator("addCredential", { credential });
  await press(page, "Sign in with a passkey");
  await press(page, "Remove: Laptop");
  await press(page, "Remove it anyway");
  await sees(page, "Passkey removed.");
});

test("an invite signs in once, and a password then leads back to the link that was opened", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({}));
  gateway.user("bo");
  const action = await gateway.agent().shell("echo hello");
  const link = `/sign-in#invite=${gateway.invite("bo")}`;
  const page = await open(null, link);
  await press(page, "Continue");
  await type(page, "New password", PASSWORD);
  ageSessions(gateway, 60);
  await press(page, "Set a password");
  await sees(page, "Next time, sign in with your password.");
  await press(page, "Sign out");
  await sees(page, "You have been signed out.");

  await page.goto(link);
  await press(page, "Continue");
  await sees(page, "has been used");
  await follow(page, "Sign in another way");
  await buttonOf(page, "Sign in").waitFor();

  await page.goto(`/actions/${action.id}`);
  await type(page, "Name", "bo");
  await type(page, "Password", "not the password");
  await press(page, "Sign in");
  await sees(page, "The name or the password is wrong.");
  await type(page, "Password", PASSWORD);
  await press(page, "Sign in");
  await buttonOf(page, "Approve").waitFor();
});

test("a person with no role is told so and can sign out, and changes reach them where they stand", async (t) => {
  const { gateway, open } = await serve(t);
  const [bo, admin] = [gateway.user("bo", []), gateway.user("root", ["admin"])];
  const page = await open(bo, "/admin");
  await sees(page, "You have no role yet.");
  await looksRight(page);
  assert.equal(await page.getByText("Offline").count(), 0);
  await press(page, "Sign out");
  await page.getByText("Use an API token").click();
  await type(page, "Token", bo.token);
  await press(page, "Sign in with the token");
  await sees(page, "You have no role yet.");
  await admin.call("/v1/users/bo", { roles: ["approver"] });
  await sees(page, "Not for your role");
  await admin.call("/v1/users/bo", { roles: [] });
  await sees(page, "You have no role yet.");
  await admin.call("/v1/users/bo", { disabled: true });
  await sees(page, "You have been signed out.");
});

test("single sign-on leads back to the link that was opened, and a passkey is no way round it", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({}));
  const settings = {
    clients: [{
      client_id: "assent", token_endpoint_auth_method: "none",
      redirect_uris: [`${gateway.url}/v1/session/oidc/callback`],
    }],
    accounts: { u1: { preferred_username: "ana", groups: ["finance"] }, u2: { preferred_username: "cy", groups: [] } },
  };
  const script = path.join(import.meta.dirname, "../e2e/auth/oidc_provider.mjs");
  const provider = spawn(process.execPath, [script, JSON.stringify(settings)], { stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => provider.kill());
  const issuer = String(await once(provider.stdout, "data")).trim();
  gateway.peers.push(issuer);
  const oidc = {
    issuer, client_id: "assent", label: "Acme", scopes: ["profile", "groups"], roles: { approver: ["finance"] },
  };
  await gateway.configure({ public_url: gateway.url, sign_in: { oidc } });
  const action = await gateway.agent().shell("echo hello");
  const page = await open(null, action.url);
  async function signOn(subject) {
    await follow(page, "Continue with Acme");
    await page.locator("[name=login]").fill(subject);
    await page.locator("[name=password]").fill("any");
    await press(page, "Sign-in");
    await press(page, "Continue");
  }
  await signOn("u2");
  await sees(page, "Your account has no role");
  await looksRight(page);

  await page.context().clearCookies();
  await page.goto(action.url);
  await signOn("u1");
  await sees(page, "echo hello");
  assert.equal(page.url(), action.url);
  await plugInAuthenticator(page);
  await follow(page, "ana Account");
  await press(page, "Add a passkey");
  await sees(page, "Passkey added.");
  assert.equal(await page.getByLabel("New password").count(), 0);
  await press(page, "Sign out");
  await press(page, "Sign in with a passkey");
  await sees(page, "You sign in by single sign-on");
});

test("over HTTPS the cookie is secure, events arrive, and a passkey signs in and signs votes", async (t) => {
  const { gateway, open } = await serve(t, SIGNED_PAYMENTS);
  execFileSync("openssl", [
    "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=localhost",
    "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1", "-keyout", "key.pem", "-out", "chain.pem",
  ], { cwd: gateway.folder, stdio: "pipe" });
  tls.setDefaultCACertificates([fs.readFileSync(path.join(gateway.folder, "chain.pem"), "utf8")]);
  await gateway.configure({ tls: { certificate: "chain.pem", key: "key.pem" } });
  const [bot, bo] = [gateway.agent(), gateway.user()];
  const page = await open(null, "/", { ignoreHTTPSErrors: true });
  await addPasskey(page, gateway, bo);
  await press(page, "Sign out");
  await press(page, "Sign in with a passkey");
  await follow(page, "Inbox");
  await page.getByRole("heading", { name: "Inbox" }).waitFor();
  assert.deepEqual((await page.context().cookies()).map(({ name, secure, httpOnly, sameSite }) =>
    [name, secure, httpOnly, sameSite]), [["__Host-assent_session", true, true, "Lax"]]);

  const [pay, mail] = [await bot.submit("pay", { amount: 2 }), await bot.submit("mail", {})];
  await page.locator(`a[href="/actions/${pay.id}"]`).click();
  await press(page, "Approve with passkey");
  await sees(page, "Signed with a passkey");
  await page.goto(mail.url);
  await press(page, "Reject");
  await page.getByLabel("Sign with my passkey").check();
  await press(dialogOf(page), "Reject");
  await sees(page, "Signed with a passkey");
  const ended = await Promise.all([pay, mail].map(bot.fetch));
  assert.deepEqual(ended.map(({ status, votes }) => [status, votes[0].via]),
    [["authorized", "passkey"], ["rejected", "passkey"]]);
});
