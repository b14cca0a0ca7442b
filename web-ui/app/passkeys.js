// WebAuthn: enrolling a passkey, and signing in or signing a vote with one.
import { fromBase64, toBase64Url } from "../lib/bytes.js";
import { get, post, route } from "./api.js";

/** A browser does not tell a page whether its user declined, or had nothing to offer. */
const PROMPT_FAILURES = new Map([
  ["NotAllowedError", "the prompt was closed, or this device has no passkey that fits; nothing was signed"],
  ["InvalidStateError", "this device already holds one of your passkeys"],
]);

/** @param {{id: string}[]} list */
const decodeIds = (list = []) => list.map((item) => ({ ...item, id: fromBase64(item.id) }));

async function checkOrigin() {
  const origin = (await get("/v1/session/options")).passkey_origin;
  if (origin !== location.origin || !navigator.credentials) {
    throw new Error(origin ? `passkeys work only at ${origin}` : "passkeys need an HTTPS public_url in assent.yaml");
  }
}

/** @param {Promise<Credential | null>} prompt */
async function answerOf(prompt) {
  return /** @type {PublicKeyCredential} */ (await prompt.catch((error) => {
    throw PROMPT_FAILURES.has(error.name) ? new Error(PROMPT_FAILURES.get(error.name)) : error;
  }));
}

/** @param {string} label */
export async function enrolPasskey(label) {
  await checkOrigin();
  const { options } = await post("/v1/me/passkeys/challenge");
  const credential = await answerOf(navigator.credentials.create({ publicKey: {
    ...options,
    challenge: fromBase64(options.challenge),
    user: { ...options.user, id: fromBase64(options.user.id) },
    excludeCredentials: decodeIds(options.excludeCredentials),
  } }));
  const response = /** @type {AuthenticatorAttestationResponse} */ (credential.response);
  await post("/v1/me/passkeys", {
    id: credential.id,
    label,
    algorithm: response.getPublicKeyAlgorithm(),
    public_key: toBase64Url(response.getPublicKey() ?? new ArrayBuffer(0)),
    client_data: toBase64Url(response.clientDataJSON),
    authenticator_data: toBase64Url(response.getAuthenticatorData()),
  });
}

/** @param {string} path Where the challenge comes from. @param {object} subject @param {{id: string}[]} [only] */
async function sign(path, subject, only = []) {
  await checkOrigin();
  const { nonce, options } = await post(path, subject);
  const credential = await answerOf(navigator.credentials.get({ publicKey: {
    ...options,
    challenge: fromBase64(options.challenge),
    allowCredentials: decodeIds([...options.allowCredentials, ...only.map(({ id }) => ({ id, type: "public-key" }))]),
  } }));
  const response = /** @type {AuthenticatorAssertionResponse} */ (credential.response);
  return {
    nonce,
    id: credential.id,
    client_data: toBase64Url(response.clientDataJSON),
    authenticator_data: toBase64Url(response.authenticatorData),
    signature: toBase64Url(response.signature),
    user_handle: response.userHandle?.byteLength ? toBase64Url(response.userHandle) : undefined,
  };
}

/** @param {Action} action @param {string} verdict @param {GrantOffer} [grant] */
export const signVote = ({ id, digest }, verdict, grant) =>
  sign(route`/v1/actions/${id}/challenge`, { digest, verdict, grant });

/** The body that opens a session. @param {{id: string}[]} only Empty for any passkey of this site. */
export const proveByPasskey = async (only) => ({ passkey: await sign("/v1/session/challenge", {}, only) });
