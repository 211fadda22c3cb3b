// The part of TypeBox that tools use, for extensions that bring no copy of it.

import { check, explain, OPTIONAL } from "./validate.js";

const plain = (type) => (options) => ({ type, ...options });
const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([key, it]) => [key, change(it)]));
const keysOf = (keys) => (Array.isArray(keys) ? keys : (keys.anyOf ?? [keys]).map((key) => key.const));
const keep = (schema, wanted) => Object.fromEntries(Object.entries(schema.properties).filter(([key]) => wanted(key)));

export const Type = {
  String: plain("string"),
  Number: plain("number"),
  Integer: plain("integer"),
  Boolean: plain("boolean"),
  Null: plain("null"),
  Any: (options) => ({ ...options }),
  Unknown: (options) => ({ ...options }),
  Unsafe: (options) => ({ ...options }),
  Literal: (value, options) => ({ type: value === null ? "null" : typeof value, const: value, ...options }),
  Enum(values, options) {
    // A numeric TypeScript enum also maps each number back to its name.
    const all = Array.isArray(values) ? values : Object.values(values).filter((it) => typeof values[it] !== "number");
    return { ...(all.every((it) => typeof it === "string") && { type: "string" }), enum: all, ...options };
  },
  Array: (items, options) => ({ type: "array", items, ...options }),
  Tuple: (items, options) => ({
    type: "array",
    prefixItems: items,
    minItems: items.length,
    maxItems: items.length,
    ...options,
  }),
  Union: (anyOf, options) => ({ anyOf, ...options }),
  Intersect: (allOf, options) => ({ allOf, ...options }),
  Record: (_keys, values, options) => ({ type: "object", additionalProperties: values, ...options }),
  Object(properties = {}, options = {}) {
    const required = Object.keys(properties).filter((key) => !properties[key][OPTIONAL]);
    return { type: "object", properties, ...(required.length && { required }), ...options };
  },
  Optional: (schema) => ({ ...schema, [OPTIONAL]: "Optional" }),
  Readonly: (schema) => schema,
  Partial: (schema, options) => Type.Object(mapValues(schema.properties, Type.Optional), options),
  Required: (schema, options) =>
    Type.Object(
      mapValues(schema.properties, (it) => ({ ...it, [OPTIONAL]: undefined })),
      options,
    ),
  Pick: (schema, keys, options) =>
    Type.Object(
      keep(schema, (key) => keysOf(keys).includes(key)),
      options,
    ),
  Omit: (schema, keys, options) =>
    Type.Object(
      keep(schema, (key) => !keysOf(keys).includes(key)),
      options,
    ),
  Composite: (parts, options) => Type.Object(Object.assign({}, ...parts.map((part) => part.properties)), options),
};

export const Value = {
  Check: (schema, value) => !check(schema, value).issues.length,
  Errors: (schema, value) =>
    check(schema, value).issues.map(({ path, message }) => ({ path: `/${path.join("/")}`, message })),
  Parse(schema, given) {
    const { value, issues } = check(schema, given, true);
    if (issues.length) throw new Error(explain(issues));
    return value;
  },
};

export default Type;
