/** @import * as Sdk from "../types/index.js" */
import { Connection } from "./connection.js";

/** @implements {Sdk.AuthStorage} */
export class AuthStorage {
  /** @param {Sdk.ProcessOptions} options */
  constructor(options = {}) {
    this.options = options;
  }
}

/** @type {typeof Sdk.discoverAuthStorage} */
export async function discoverAuthStorage(agentDir, options) {
  return new AuthStorage({ ...options, agentDir });
}

/** @implements {Sdk.ModelRegistry} */
export class ModelRegistry {
  /** @type {Sdk.Model[] | undefined} */
  #models;

  /** @param {Sdk.AuthStorage} authStorage */
  constructor(authStorage = new AuthStorage()) {
    this.authStorage = authStorage;
  }

  async refresh() {
    const connection = new Connection(this.authStorage.options, process.cwd(), ["--no-session"]);
    try {
      await connection.open();
      this.#models = (await connection.request("get_available_models"))?.models;
    } finally {
      await connection.close();
    }
  }

  getAvailable() {
    if (!this.#models) throw new Error("The models are not known yet. Call `await modelRegistry.refresh()` first.");
    return [...this.#models];
  }

  /** @type {Sdk.ModelRegistry["find"]} */
  find(provider, id) {
    return this.getAvailable().find((model) => model.provider === provider && model.id === id);
  }
}
