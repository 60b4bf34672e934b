/** A rank's events on disk, compressed, in every format that was released. */
package io.megatrace.store.history;
