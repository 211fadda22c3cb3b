export * from "../../schema/zod.js";
export { default } from "../../schema/zod.js";
