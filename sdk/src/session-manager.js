/** @import * as Sdk from "../types/index.js" */
import { resolve } from "node:path";

/** @param {string | undefined} dir */
const keptIn = (dir) => (dir ? [`--session-dir=${resolve(dir)}`] : []);

/** @implements {Sdk.SessionManager} */
export class SessionManager {
  /**
   * @param {string | undefined} cwd
   * @param {string[]} args
   */
  constructor(cwd, args) {
    this.cwd = cwd;
    this.args = args;
  }

  /** @type {typeof Sdk.SessionManager.inMemory} */
  static inMemory(cwd) {
    return new SessionManager(cwd, ["--no-session"]);
  }

  /** @type {typeof Sdk.SessionManager.create} */
  static create(cwd, sessionDir) {
    return new SessionManager(cwd, keptIn(sessionDir));
  }

  /** @type {typeof Sdk.SessionManager.continueRecent} */
  static async continueRecent(cwd, sessionDir) {
    return new SessionManager(cwd, ["--continue", ...keptIn(sessionDir)]);
  }

  /** @type {typeof Sdk.SessionManager.open} */
  static async open(path) {
    return new SessionManager(undefined, [`--resume=${resolve(path)}`]);
  }
}
