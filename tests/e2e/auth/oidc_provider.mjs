// A real OpenID provider on loopback, with the library's own sign-in and consent pages.
// Usage: oidc_provider.mjs SETTINGS_JSON. Prints its issuer once it listens.
import { generateKeyPairSync } from "node:crypto";
import { createServer } from "node:http";
import process from "node:process";

import Provider from "oidc-provider";

const { clients, accounts } = JSON.parse(process.argv[2]);

function makeKey(type, options) {
  return generateKeyPairSync(type, options).privateKey.export({ format: "jwk" });
}

const server = createServer().listen(0, "127.0.0.1", () => {
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const provider = new Provider(issuer, {
    clients,
    jwks: { keys: [makeKey("rsa", { modulusLength: 2048 }), makeKey("ec", { namedCurve: "P-256" })] },
    cookies: { keys: ["for tests only"] },
    pkce: { required: () => true },
    claims: { profile: ["preferred_username"], email: ["email", "email_verified"], groups: ["groups"] },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
  });
  // Those pages would have a browser fetch a font from elsewhere.
  provider.use(async (context, next) => {
    await next();
    if (typeof context.body === "string") {
      context.body = context.body.replace(/@import url\(.*?\);/g, "");
    }
  });
  server.on("request", provider.callback());
  process.stdout.write(`${issuer}\n`);
});
