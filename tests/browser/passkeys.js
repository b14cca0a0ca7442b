// Passkeys, in Chromium's virtual authenticator.
import { signIn } from "./browser.js";
import { press, sees } from "./harness.js";

/** Gives the page one. The result calls DevTools' WebAuthn methods on it. */
export async function plugInAuthenticator(page) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("WebAuthn.enable");
  const { authenticatorId } = await devtools.send("WebAuthn.addVirtualAuthenticator", { options: {
    protocol: "ctap2", transport: "internal", hasResidentKey: true, hasUserVerification: true, isUserVerified: true,
  } });
  return (method, parameters) => devtools.send(`WebAuthn.${method}`, { authenticatorId, ...parameters });
}

/** Leaves the page at Account, signed in as a person who has a passkey. */
export async function addPasskey(page, gateway, { name }) {
  const authenticator = await plugInAuthenticator(page);
  await signIn(page.context(), gateway, name, { invite: gateway.invite(name) });
  await page.goto("/account");
  await press(page, "Add a passkey");
  await sees(page, "Passkey added.");
  return authenticator;
}
