/** Files that survive a kill in the middle of a write. */
package io.megatrace.store.file;
