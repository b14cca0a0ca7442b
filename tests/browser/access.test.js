// Signing in and out, passkeys, and how the page is served.
import assert from "node:assert/strict";
import { test } from "node:test";
import { oneProfile } from "./gateway.js";
import { buttonOf, dialogOf, press, sees, serve, type } from "./harness.js";

const PASSWORD = "correct horse battery";

test("an invite signs in once, and a password then leads back to the link that was opened", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({}));
  gateway.user("bo");
  const action = await gateway.agent().shell("echo hello");
  const link = `/sign-in#invite=${gateway.invite("bo")}`;
  const page = await open(null, link);
  await press(page, "Continue");
  await sees(page, "1 action for you to decide");
  assert.equal(page.url(), `${gateway.url}/`);

  await page.getByRole("link", { name: "bo Account" }).click();
  await type(page, "New password", PASSWORD);
  await press(page, "Set a password");
  await sees(page, "Change the password");
  await press(page, "Sign out");
  await sees(page, "You have been signed out.");

  await page.goto(link);
  await press(page, "Continue");
  await page.locator(".notice.bad").waitFor();
  await page.getByRole("link", { name: "Sign in another way" }).click();
  await buttonOf(page, "Sign in").waitFor();

  await page.goto(`/actions/${action.id}`);
  await type(page, "Name", "bo");
  await type(page, "Password", "not the password");
  await press(page, "Sign in");
  await page.locator(".notice.bad").waitFor();
  await type(page, "Password", PASSWORD);
  await press(page, "Sign in");
  await sees(page, "bot asks to run a command");
});

test("a token signs in, and a person who is disabled is signed out where they stand", async (t) => {
  const { gateway, open } = await serve(t);
  const [bo, admin] = [gateway.user("bo"), gateway.user("root", ["admin"])];
  const page = await open(null, "/sign-in#error=no_role");
  await sees(page, "Your account has no role");
  await page.getByText("Use an API token").click();
  await type(page, "Token", bo.token);
  await press(page, "Sign in with the token");
  await sees(page, "Send a first action");
  await page.goto("/admin");
  await sees(page, "Not for your role");
  await admin.call("/v1/users/bo", { disabled: true });
  await sees(page, "You have been signed out.");
});

test("a passkey signs a vote, where the policy demands it and where it does not", async (t) => {
  const rules = [{ id: "pay", effect: "ask", tool: "pay", approval: { via: ["passkey"] } }];
  const { gateway, open } = await serve(t, oneProfile({ caller_tools: ["pay", "mail"], rules }));
  const [bot, bo] = [gateway.agent(), gateway.user()];
  const page = await open(bo, `/actions/${(await bot.submit("pay", { amount: 1 })).id}`);
  await press(page, "Approve with passkey");
  await sees(page, "This takes a passkey, and you have none");

  const devtools = await page.context().newCDPSession(page);
  await devtools.send("WebAuthn.enable");
  await devtools.send("WebAuthn.addVirtualAuthenticator", { options: {
    protocol: "ctap2", transport: "internal", hasResidentKey: true, hasUserVerification: true, isUserVerified: true,
  } });
  await page.goto("/account");
  await type(page, "Name of the passkey", "Laptop");
  await press(page, "Add a passkey");
  await buttonOf(page, "Remove").waitFor();

  const [pay, mail] = [await bot.submit("pay", { amount: 2 }), await bot.submit("mail", {})];
  await page.goto(`/actions/${pay.id}`);
  await press(page, "Approve with passkey");
  await sees(page, "Signed with a passkey");
  await page.goto(`/actions/${mail.id}`);
  await press(page, "Reject");
  await page.getByLabel("Sign with my passkey").check();
  await press(dialogOf(page), "Reject");
  await sees(page, "Signed with a passkey");
  const ended = await Promise.all([pay, mail].map(bot.fetch));
  assert.deepEqual(ended.map(({ status, votes }) => [status, votes[0].via]),
    [["authorized", "passkey"], ["rejected", "passkey"]]);
});
