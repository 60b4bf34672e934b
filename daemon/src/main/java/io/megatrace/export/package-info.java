/** Writes stored events in other formats, and holds what those formats share. */
package io.megatrace.export;
