/** @import { Frame } from "../types/index.js" */

const MAX_FRAME_BYTES = 64 << 20;

/** Turns omp's output into frames, and joins those that come in chunks. */
export class FrameDecoder {
  #line = "";
  /** @type {{ id: string, pieces: Buffer[], bytes: number } | undefined} */
  #chunked;

  /**
   * @param {string} text
   * @returns {Generator<Frame>}
   */
  *push(text) {
    const parts = text.split("\n");
    const rest = parts.pop();
    for (const part of parts) {
      const line = this.#line + part;
      this.#line = "";
      const frame = line.trim() && this.#join(JSON.parse(line));
      if (frame) yield frame;
    }
    this.#line += rest;
    if (this.#line.length > MAX_FRAME_BYTES) throw new Error("a line is too long");
  }

  /**
   * @param {Frame} frame
   * @returns {Frame | undefined}
   */
  #join(frame) {
    if (frame.type !== "rpc_chunk" && !this.#chunked) return frame;
    this.#chunked ??= { id: frame.chunkId, pieces: [], bytes: 0 };
    const chunked = this.#chunked;
    if (frame.chunkId !== chunked.id || frame.index !== chunked.pieces.length) throw new Error("a chunk is missing");
    const piece = Buffer.from(frame.data, "base64");
    chunked.pieces.push(piece);
    chunked.bytes += piece.length;
    if (chunked.bytes > MAX_FRAME_BYTES) throw new Error("a frame is too large");
    if (chunked.pieces.length < frame.count) return undefined;
    if (chunked.bytes !== frame.byteLength) throw new Error("a frame has the wrong length");
    this.#chunked = undefined;
    return JSON.parse(Buffer.concat(chunked.pieces).toString());
  }
}
