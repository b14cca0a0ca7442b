// Calls to the gateway's public API.
import { setClock } from "../lib/clock.js";
import { parseExactly } from "../lib/json.js";

export class ApiError extends Error {
  /** @param {number} status 0 if no answer came. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error @param {number} status */
export const failedWith = (error, status) => error instanceof ApiError && error.status === status;

export const credentials = { csrfToken: "", onRefused() {} };

/** @param {string} method @param {string} path @param {object} [body] @param {RequestInit} options For a GET. */
export async function send(method, path, body, options = {}) {
  const response = await fetch(path, {
    method,
    body: JSON.stringify(body),
    headers: method === "GET" ? {} : { "Content-Type": "application/json", "X-CSRF-Token": credentials.csrfToken },
    ...options,
  }).catch(() => {
    throw new ApiError(0, "the gateway cannot be reached");
  });
  setClock(response.headers.get("Date"));
  if (response.ok) {
    return response;
  }
  if (response.status === 401 && path !== "/v1/session") {
    credentials.onRefused();
  }
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(response.status, problem.detail ?? `the gateway answered ${response.status}`);
}

/** Empty parameters are left out. @param {string} path @param {Record<string, string | number | null>} query */
export function address(path, query) {
  const given = Object.entries(query).filter(([, value]) => value || value === 0);
  return given.length === 0 ? path : `${path}?${new URLSearchParams(given.map((pair) => pair.map(String)))}`;
}

/** @param {string} path @param {Record<string, string | number | null>} query */
export const get = async (path, query = {}) => parseExactly(await getText(address(path, query)));

/** @param {string} path */
export const getText = async (path) => (await send("GET", path)).text();

/** @param {string} path @param {object} body */
export const post = async (path, body = {}) => parseExactly(await (await send("POST", path, body)).text());

/**
 * A template tag that keeps each value within one segment of the path.
 * @param {TemplateStringsArray} parts
 * @param {string[]} values
 */
export const route = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));
