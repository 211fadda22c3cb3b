// Checks values against JSON Schema. The three builders beside this file all make JSON Schema, and share this.

/** Marks a property that may be left out. */
export const OPTIONAL = Symbol.for("TypeBox.Optional");
/** Functions `(value, fail) => value` that run once a value has passed. */
export const STEPS = Symbol("steps");
/** Marks a schema that takes numbers, booleans and text for one another. */
export const COERCE = Symbol("coerce");

/** @typedef {{path: (string | number)[], message: string}} Issue */

const typeOf = (value) => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);
const hasType = (value, type) => (type === "integer" ? Number.isInteger(value) : typeOf(value) === type);
const FORMATS = {
  email: (text) => /^[^\s@]+@[^\s@]+\.[^\s@]+$/.test(text),
  uri: (text) => URL.canParse(text),
  uuid: (text) => /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text),
  "date-time": (text) => !Number.isNaN(Date.parse(text)),
};
/** Each keyword with the type that it concerns, its test, and what is said when that fails. */
const LIMITS = {
  minimum: ["number", (value, limit) => value >= limit, "must be at least"],
  maximum: ["number", (value, limit) => value <= limit, "must be at most"],
  exclusiveMinimum: ["number", (value, limit) => value > limit, "must be more than"],
  exclusiveMaximum: ["number", (value, limit) => value < limit, "must be less than"],
  minLength: ["string", (value, limit) => value.length >= limit, "must have a length of at least"],
  maxLength: ["string", (value, limit) => value.length <= limit, "must have a length of at most"],
  pattern: ["string", (value, pattern) => new RegExp(pattern).test(value), "must match"],
  format: ["string", (value, format) => FORMATS[format]?.(value) ?? true, "must have the format"],
  minItems: ["array", (value, limit) => value.length >= limit, "must have a length of at least"],
  maxItems: ["array", (value, limit) => value.length <= limit, "must have a length of at most"],
};

/** What a model means by `"3"` where a number is due, and the like. */
function coerce(value, types) {
  if (types.includes("string") && ["number", "boolean"].includes(typeof value)) return String(value);
  try {
    const parsed = JSON.parse(value);
    return types.some((type) => hasType(parsed, type)) ? parsed : value;
  } catch {
    return value;
  }
}

function conformObject(schema, value, path, issues, lenient) {
  const { properties = {}, required = [], additionalProperties: extra, patternProperties = {} } = schema;
  const entries = [];
  for (const key of new Set([...Object.keys(properties), ...required, ...Object.keys(value)])) {
    const matched = Object.entries(patternProperties).find(([pattern]) => new RegExp(pattern).test(key))?.[1];
    const rule = Object.hasOwn(properties, key) ? properties[key] : (matched ?? extra ?? true);
    let given = Object.hasOwn(value, key) ? value[key] : undefined;
    // Models write null for what they leave out.
    if (lenient && given === null && !required.includes(key) && check(rule, null).issues.length) given = undefined;
    if (given === undefined && rule.default === undefined) {
      if (required.includes(key)) issues.push({ path: [...path, key], message: "is required" });
    } else entries.push([key, conform(rule, given, [...path, key], issues, lenient)]);
  }
  return Object.fromEntries(entries);
}

function conformUnion(options, value, path, issues, lenient) {
  const tried = [false, ...(lenient ? [true] : [])].flatMap((mode) => options.map((it) => check(it, value, mode)));
  const passed = tried.find((result) => !result.issues.length);
  const reasons = new Set(tried.map((result) => explain(result.issues)));
  if (!passed) issues.push({ path, message: [...reasons].join(", or ") });
  return passed?.value;
}

function conform(schema, given, path, issues, lenient) {
  const before = issues.length;
  const fail = (message) => void issues.push({ path, message });
  if (schema === false) return fail("is not allowed");
  let value = given === undefined ? structuredClone(schema.default) : given;
  if (value === undefined && schema[OPTIONAL]) return value;
  const types = [schema.type ?? []].flat();
  const fits = () => !types.length || types.some((type) => hasType(value, type));
  if (!fits() && (lenient || schema[COERCE])) value = coerce(value, types);
  if (!fits()) return fail(`must be of type ${types.join(" or ")}`);
  const allowed = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (allowed?.every((it) => JSON.stringify(it) !== JSON.stringify(value))) {
    return fail(`must be ${allowed.map((it) => JSON.stringify(it)).join(" or ")}`);
  }
  for (const [keyword, [type, passes, message]] of /** @type {any} */ (Object.entries(LIMITS))) {
    const limit = schema[keyword];
    if (limit !== undefined && typeOf(value) === type && !passes(value, limit)) fail(`${message} ${limit}`);
  }
  if (schema.anyOf ?? schema.oneOf) value = conformUnion(schema.anyOf ?? schema.oneOf, value, path, issues, lenient);
  for (const part of schema.allOf ?? []) value = conform(part, value, path, issues, lenient);
  if (typeOf(value) === "object" && types.includes("object"))
    value = conformObject(schema, value, path, issues, lenient);
  if (Array.isArray(value)) {
    const rule = (index) => schema.prefixItems?.[index] ?? schema.items ?? true;
    value = value.map((item, index) => conform(rule(index), item, [...path, index], issues, lenient));
  }
  for (const step of schema[STEPS] ?? []) if (issues.length === before) value = step(value, fail);
  return value;
}

/** The value with its defaults filled in, and what is wrong with it. */
export function check(schema, value, lenient = false) {
  /** @type {Issue[]} */
  const issues = [];
  return { value: conform(schema, value, [], issues, lenient), issues };
}

/** @param {Issue[]} issues */
export function explain(issues) {
  return issues.map(({ path = [], message }) => `${path.join(".")} ${message}`.trim()).join("; ");
}

/** Our own zod and arktype schemas keep their JSON Schema here. */
export const JSON_SCHEMA = Symbol("JSON Schema");

/** A tool's parameters as a model is told of them, whichever library built them. */
export function jsonSchemaOf(parameters = {}) {
  const made = parameters[JSON_SCHEMA] ?? parameters["~standard"]?.jsonSchema?.input({ target: "draft-2020-12" });
  if (!made && parameters.safeParse) throw new Error("tool parameters need pi.zod, or zod 4.2 or later");
  const { $schema, ...schema } = made ?? parameters.toJsonSchema?.() ?? parameters;
  return { type: "object", properties: {}, ...schema };
}

export async function parseArguments(parameters = {}, args = {}) {
  const foreign = !parameters[JSON_SCHEMA] && parameters["~standard"];
  const { value, issues } = await (foreign
    ? foreign.validate(args)
    : check(parameters[JSON_SCHEMA] ?? parameters, args, true));
  if (issues?.length) throw new Error(`Invalid arguments: ${explain(issues)}`);
  return value;
}
