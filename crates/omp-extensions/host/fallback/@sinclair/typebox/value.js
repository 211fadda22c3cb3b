export { Value } from "../../../schema/typebox.js";
