// WebAuthn: enrolling a passkey, and signing a vote with one.
import { fromBase64, toBase64Url } from "../lib/bytes.js";
import { get, post, route } from "./api.js";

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
    throw error.name === "NotAllowedError" ? new Error("the passkey prompt was closed, and nothing was signed") : error;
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

/** @param {Action} action @param {string} verdict @param {GrantOffer} [grant] */
export async function signVote({ id, digest }, verdict, grant) {
  await checkOrigin();
  const { nonce, options } = await post(route`/v1/actions/${id}/challenge`, { digest, verdict, grant });
  const credential = await answerOf(navigator.credentials.get({ publicKey: {
    ...options,
    challenge: fromBase64(options.challenge),
    allowCredentials: decodeIds(options.allowCredentials),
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
