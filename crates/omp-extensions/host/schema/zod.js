// The part of Zod that tools use: `pi.zod`, and `zod` for extensions that bring no copy of it.

import { Type } from "./typebox.js";
import { COERCE, check, explain, JSON_SCHEMA, OPTIONAL, STEPS } from "./validate.js";

export class ZodError extends Error {
  constructor(issues) {
    super(explain(issues));
    this.issues = issues;
  }
}

const json = (schema) => schema[JSON_SCHEMA];
const mapShape = (shape, change) => Object.fromEntries(Object.entries(shape).map(([key, it]) => [key, change(it)]));
const LOWEST = { string: "minLength", array: "minItems" };
const HIGHEST = { string: "maxLength", array: "maxItems" };

export class ZodType {
  constructor(schema, shape) {
    this[JSON_SCHEMA] = schema;
    this.shape = shape;
  }
  #with(keywords) {
    return new ZodType({ ...json(this), ...keywords }, this.shape);
  }
  #then(step) {
    return this.#with({ [STEPS]: [...(json(this)[STEPS] ?? []), step] });
  }
  #reshaped(shape) {
    return z.object(shape).#with({ additionalProperties: json(this).additionalProperties });
  }
  #keeping(wanted) {
    return this.#reshaped(Object.fromEntries(Object.entries(this.shape).filter(([key]) => wanted(key))));
  }

  safeParse(given) {
    const { value, issues } = check(json(this), given);
    return issues.length ? { success: false, error: new ZodError(issues) } : { success: true, data: value };
  }
  parse(given) {
    const { error, data } = this.safeParse(given);
    if (error) throw error;
    return data;
  }
  toJSONSchema = () => JSON.parse(JSON.stringify(json(this)));

  describe = (description) => this.#with({ description });
  meta = (keywords) => this.#with(keywords);
  optional = () => this.#with({ [OPTIONAL]: "Optional" });
  default = (value) => this.optional().#with({ default: typeof value === "function" ? value() : value });
  nullable() {
    const { description, default: fallback, [OPTIONAL]: optional } = json(this);
    return z.union([this, z.null()]).#with({ description, default: fallback, [OPTIONAL]: optional });
  }
  nullish = () => this.nullable().optional();
  readonly = () => this;
  array = () => z.array(this);
  or = (other) => z.union([this, other]);
  transform = (change) => this.#then((value) => change(value));
  refine(passes, problem) {
    return this.#then((value, fail) => (passes(value) ? value : fail(problem?.message ?? problem ?? "is not valid")));
  }

  min = (limit) => this.#with({ [LOWEST[json(this).type] ?? "minimum"]: limit });
  max = (limit) => this.#with({ [HIGHEST[json(this).type] ?? "maximum"]: limit });
  length = (size) => this.min(size).max(size);
  nonempty = () => this.min(1);
  gte = this.min;
  lte = this.max;
  gt = (exclusiveMinimum) => this.#with({ exclusiveMinimum });
  lt = (exclusiveMaximum) => this.#with({ exclusiveMaximum });
  positive = () => this.gt(0);
  negative = () => this.lt(0);
  nonnegative = () => this.min(0);
  int = () => this.#with({ type: "integer" });
  regex = (pattern) =>
    pattern.flags
      ? this.refine((text) => text.search(pattern) >= 0, `must match ${pattern}`)
      : this.#with({ pattern: pattern.source });
  email = () => this.#with({ format: "email" });
  url = () => this.#with({ format: "uri" });
  uuid = () => this.#with({ format: "uuid" });
  datetime = () => this.#with({ format: "date-time" });
  trim = () => this.transform((text) => text.trim());

  extend = (shape) => this.#reshaped({ ...this.shape, ...shape });
  merge = (other) => this.extend(other.shape);
  pick = (keys) => this.#keeping((key) => keys[key]);
  omit = (keys) => this.#keeping((key) => !keys[key]);
  partial = () => this.#reshaped(mapShape(this.shape, (it) => it.optional()));
  strict = () => this.#with({ additionalProperties: false });
  passthrough = () => this.#with({ additionalProperties: true, [STEPS]: [] });
}

const of = (schema) => new ZodType(schema);
const coerced = (type) => () => of({ type, [COERCE]: true });

export const z = {
  string: () => of(Type.String()),
  number: () => of(Type.Number()),
  int: () => of(Type.Integer()),
  boolean: () => of(Type.Boolean()),
  null: () => of(Type.Null()),
  any: () => of({}),
  unknown: () => of({}),
  url: () => z.string().url(),
  email: () => z.string().email(),
  literal: (value) => of(Type.Literal(value)),
  enum: (values) => of(Type.Enum(values)),
  nativeEnum: (values) => z.enum(values),
  array: (items) => of(Type.Array(json(items))),
  tuple: (items) => of(Type.Tuple(items.map(json))),
  union: (options) => of(Type.Union(options.map(json))),
  discriminatedUnion: (_key, options) => z.union(options),
  record: (keys, values = keys) => of(Type.Record(keys, json(values))),
  optional: (schema) => schema.optional(),
  nullable: (schema) => schema.nullable(),
  object(shape = {}) {
    const strip = (value) => Object.fromEntries(Object.entries(value).filter(([key]) => Object.hasOwn(shape, key)));
    return new ZodType({ ...Type.Object(mapShape(shape, json)), [STEPS]: [strip] }, shape);
  },
  strictObject: (shape) => z.object(shape).strict(),
  looseObject: (shape) => z.object(shape).passthrough(),
  coerce: { string: coerced("string"), number: coerced("number"), boolean: coerced("boolean") },
  toJSONSchema: (schema) => schema.toJSONSchema(),
  ZodError,
  ZodType,
  /** Both `pi.zod.string()` and `const { z } = pi.zod` are in use. */
  get z() {
    return z;
  },
};

export const { string, number, boolean, any, unknown, literal, array, tuple, union, record, object, optional } = z;
const enumOf = z.enum;

export { enumOf as enum };
export default z;
