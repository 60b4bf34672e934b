/** The log directory: its runs, their files and its links. */
package io.megatrace.store.logdir;
