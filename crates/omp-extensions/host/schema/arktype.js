// `pi.arktype`: objects, keywords, literals, unions, lists, bounds and defaults in ArkType's notation.

import { Type } from "./typebox.js";
import { check, explain, JSON_SCHEMA, OPTIONAL } from "./validate.js";

const KEYWORDS = {
  string: Type.String(),
  number: Type.Number(),
  "number.integer": Type.Integer(),
  boolean: Type.Boolean(),
  null: Type.Null(),
  object: { type: "object" },
  unknown: {},
};
const BOUNDS = { ">=": "minimum", "<=": "maximum", ">": "exclusiveMinimum", "<": "exclusiveMaximum" };

const literal = (text) => (/^'.*'$/.test(text) ? text.slice(1, -1) : JSON.parse(text));
const withDefault = (schema, value) => Type.Optional({ ...schema, default: value });

function fromText(definition) {
  const text = definition.trim();
  const [, base, fallback] = text.match(/^(.+?) = (.+)$/) ?? [];
  if (base) return withDefault(fromText(base), literal(fallback));
  if (text.endsWith("?")) return Type.Optional(fromText(text.slice(0, -1)));
  const options = text.match(/('[^']*'|"[^"]*"|\([^)]*\)|[^|])+/g) ?? [];
  if (options.length > 1) return Type.Union(options.map(fromText));
  if (text.endsWith("[]")) return Type.Array(fromText(text.slice(0, -2)));
  if (/^\(.*\)$/.test(text)) return fromText(text.slice(1, -1));
  if (/^('.*'|".*"|-?[\d.]+|true|false)$/.test(text)) return Type.Literal(literal(text));
  const [, name, sign, limit] = text.match(/^(number[.\w]*)\s*([<>]=?)\s*(-?[\d.]+)$/) ?? [];
  if (name) return { ...fromText(name), [BOUNDS[sign]]: Number(limit) };
  if (!Object.hasOwn(KEYWORDS, text))
    throw new Error(`the arktype definition \`${text}\` is not supported by this omp`);
  return KEYWORDS[text];
}

function schemaOf(definition) {
  if (typeof definition === "string") return fromText(definition);
  if (definition[JSON_SCHEMA]) return definition[JSON_SCHEMA];
  if (Array.isArray(definition)) throw new Error("arktype's tuple expressions are not supported by this omp");
  const property = ([key, it]) =>
    key.endsWith("?") ? [key.slice(0, -1), Type.Optional(schemaOf(it))] : [key, schemaOf(it)];
  return Type.Object(Object.fromEntries(Object.entries(definition).map(property)));
}

class Errors extends Array {
  get summary() {
    return explain(this);
  }
}

function wrap(schema) {
  const validate = (given) => {
    const { value, issues } = check(schema, given);
    return issues.length ? Errors.from(issues) : value;
  };
  return Object.assign(validate, {
    [JSON_SCHEMA]: schema,
    toJsonSchema: () => JSON.parse(JSON.stringify(schema)),
    allows: (given) => !(validate(given) instanceof Errors),
    describe: (description) => wrap({ ...schema, description }),
    optional: () => wrap({ ...schema, [OPTIONAL]: "Optional" }),
    default: (value) => wrap(withDefault(schema, value)),
    array: () => wrap(Type.Array(schema)),
    or: (other) => wrap(Type.Union([schema, schemaOf(other)])),
  });
}

export const type = (definition) => wrap(schemaOf(definition));
Object.assign(type, { type, errors: Errors, enumerated: (...values) => wrap(Type.Enum(values)) });
