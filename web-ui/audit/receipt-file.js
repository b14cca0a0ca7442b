// Reading a receipt, and saying what is wrong with a file that is none.
import { parseExactly } from "../lib/json.js";

/** @param {unknown} value */
const isText = (value) => typeof value === "string";

/** @param {unknown} value */
const isHash = (value) => isText(value) && /^[A-Za-z0-9+/]{43}=$/.test(value);

/** A test, a list of one shape, or an object of shapes. @typedef {((value: unknown) => boolean) | object} Shape */
const SHAPE = {
  v: Number.isSafeInteger,
  action: isText,
  checkpoint: isText,
  records: [{ index: Number.isSafeInteger, leaf: isText, proof: [isHash] }],
  payloads: [{ record: Number.isSafeInteger, name: isText, salt: isText, data: isText }],
  keys: [isText],
};

/** @param {any} value @param {Shape} shape @param {string} path */
function check(value, shape, path) {
  const fits = typeof shape === "function" ? shape(value) :
    Array.isArray(shape) ? Array.isArray(value) : value instanceof Object;
  if (!fits) {
    throw new Error(`this receipt is damaged: "${path}" is ${value === undefined ? "missing" : "malformed"}`);
  }
  if (Array.isArray(shape)) {
    [...value].forEach((item, at) => check(item, shape[0], `${path}[${at}]`));
  } else if (typeof shape !== "function") {
    Object.entries(shape).forEach(([name, part]) => check(value[name], part, path ? `${path}.${name}` : name));
    const stranger = Object.keys(value).find((name) => !Object.hasOwn(shape, name));
    if (stranger !== undefined) {
      throw new Error(`this receipt has a field "${stranger}", which nobody signed`);
    }
  }
}

/** @param {string} text @param {string} complaint */
export function parseObject(text, complaint) {
  try {
    const value = parseExactly(text);
    if (value instanceof Object) {
      return value;
    }
  } catch {
    // Refused below, like anything else that is no object.
  }
  throw new Error(complaint);
}

/** @param {string} text @returns {Receipt} */
export function parseReceipt(text) {
  const receipt = parseObject(text, "this is not a receipt: it is not JSON, or it was cut short");
  if (receipt.v !== 1) {
    throw new Error("this is not a receipt of version 1");
  }
  receipt.keys ??= [];
  check(receipt, SHAPE, "");
  if (receipt.records.length === 0) {
    throw new Error("this is not a receipt: it has no records");
  }
  return receipt;
}

/** Unlike `file.text()`, this goes by a byte order mark. @param {Blob} file @returns {Promise<string>} */
export function readText(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(new Error("the file cannot be read; choose it again"));
    reader.readAsText(file);
  });
}
