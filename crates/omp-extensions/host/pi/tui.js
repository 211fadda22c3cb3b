// Stands in for `pi-tui`.

import { lacking } from "../isolation.js";
import { Text } from "../tui/layout.js";

export { Input, SelectList, SettingsList } from "../tui/controls.js";
export { getKeybindings, Key, matchesKey, parseKey } from "../tui/keys.js";
export { Box, CancellableLoader, Container, Loader, Markdown, Spacer, Text, TruncatedText } from "../tui/layout.js";
export {
  Ellipsis,
  fuzzyFilter,
  fuzzyMatch,
  padding,
  replaceTabs,
  sliceByColumn,
  truncateToWidth,
  visibleWidth,
  wrapTextWithAnsi,
} from "../tui/text.js";

/** Components draw their own cursor, so the marker is dropped from their rows. */
export const CURSOR_MARKER = "\x1b_cursor\x07";
/** omp passes on presses only. */
export const isKeyRelease = () => false;
export const isKeyRepeat = () => false;
/** Components' rows are text in colours, whatever the terminal could show. */
export const getCapabilities = () => ({ images: null, trueColor: true, hyperlinks: false });

/** Says what it would show, as on a terminal without images. */
export class Image extends Text {
  constructor(_data, mimeType, _theme, options) {
    super(`[image: ${options?.filename ?? mimeType}]`, 0, 0);
  }
}

export const deleteKittyImage = lacking("deleteKittyImage");
export const Editor = lacking("Editor");
export const TUI = lacking("TUI");
