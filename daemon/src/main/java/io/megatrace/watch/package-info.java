/** Judges running jobs again and again, and acts on what it finds. */
package io.megatrace.watch;
