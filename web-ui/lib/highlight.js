// Colours for code. They only decorate: the tokens always add up to the very text that was given.

const SINGLE = /'(?:[^'\\\n]|\\[^])*'?/.source;
const DOUBLE = /"(?:[^"\\\n]|\\[^])*"?/.source;
const NUMBER = /\b\d[\d_]*(?:\.\d+)?\b(?!\uFE0F)/.source;

/** @param {string} list */
const words = (list) => `\\b(?:${list.replaceAll(" ", "|")})\\b`;

/** @param {Record<string, string>} kinds */
function grammar(kinds) {
  return new RegExp(Object.entries(kinds).map(([kind, source]) => `(?<${kind}>${source})`).join("|"), "gm");
}

/** @type {Record<string, RegExp>} */
const GRAMMARS = {
  python: grammar({
    comment: "#[^\\n\\r]*",
    string: `"""(?:[^\\\\]|\\\\[^])*?"""|'''(?:[^\\\\]|\\\\[^])*?'''|${SINGLE}|${DOUBLE}`,
    keyword: words("and as assert async await break class continue def del elif else except finally for " +
      "from global if import in is lambda nonlocal not or pass raise return try while with yield"),
    number: `${NUMBER}|${words("True False None")}`,
    name: /\b\w+(?=\()/.source,
  }),
  shell: grammar({
    plain: /\\[^]/.source,
    comment: "(?<=^|[ \\t])#[^\\n]*",
    string: /'[^']*'?|"(?:[^"\\]|\\[^])*"?/.source,
    keyword: `${words("if then elif else fi for while until do done case esac")}(?![\\w./-])|[|&;<>\`]+|\\$\\(`,
    number: /\$\{?[\w?@#]+\}?/.source,
    name: /(?<=(?:^|[|&;(`]) {0,8})[\w./-]+/.source,
  }),
  // C and the languages that look like it, as far as they agree.
  braces: grammar({
    comment: "(?<![:\\\\])//[^\\n\\r]*|/\\*[^]*?\\*/",
    string: `${DOUBLE.slice(0, -1)}|(?<![\\w&<])${SINGLE.slice(0, -1)}|\`[^\`\\n]*\``,
    keyword: words("async await break case catch class const continue default do else enum export extends fn for " +
      "from func function if impl import interface let match new package private pub public return static struct " +
      "switch throw try type typedef use var void while yield"),
    number: `${NUMBER}|${words("true false null nil NULL undefined")}`,
    name: /\b\w+(?=\()/.source,
  }),
  json: grammar({
    name: `${DOUBLE.slice(0, -1)}(?=:)`,
    string: DOUBLE,
    number: `${NUMBER}|${words("true false null")}`,
  }),
  yaml: grammar({
    comment: "(?<=^|[ \\t])#[^\\n]*",
    string: `(?<!\\w)(?:${SINGLE}|${DOUBLE})`,
    name: /(?<![\w./-])[\w./-]+(?=:(?:\s|$))/.source,
    number: `(?<![\\w-])(?:\\d\\w*|true|false|null)\\b(?!\\uFE0F)`,
  }),
};

/** @type {Record<string, string>} */
const BY_SUFFIX = {
  py: "python", sh: "shell", bash: "shell", json: "json", yaml: "yaml", yml: "yaml",
  ...Object.fromEntries("c h cc cpp cs go java js jsx kt mjs rs swift ts tsx".split(" ").map((end) => [end, "braces"])),
};

/** Beyond this, text stays plain, so that no input makes the patterns slow. */
const LONGEST = 50_000;

/** @param {string} path */
export function languageOf(path) {
  const suffix = path.slice(path.lastIndexOf(".") + 1);
  return Object.hasOwn(BY_SUFFIX, suffix) ? BY_SUFFIX[suffix] : "";
}

/**
 * @param {string} text
 * @param {string} language
 * @returns {[kind: string, text: string][]} The kind is empty for plain text.
 */
export function tokenize(text, language) {
  /** @type {[string, string][]} */
  const tokens = [];
  let end = 0;
  const pattern = text.length > LONGEST ? undefined : GRAMMARS[language];
  for (const found of pattern ? text.matchAll(pattern) : []) {
    const kind = Object.keys(found.groups ?? {}).find((name) => found.groups?.[name] !== undefined);
    tokens.push(["", text.slice(end, found.index)], [kind ?? "", found[0]]);
    end = found.index + found[0].length;
  }
  tokens.push(["", text.slice(end)]);
  return tokens;
}
