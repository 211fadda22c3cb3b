export { default, Type } from "../../../schema/typebox.js";
