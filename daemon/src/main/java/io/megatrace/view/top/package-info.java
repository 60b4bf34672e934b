/** A live table of ranks in a terminal. */
package io.megatrace.view.top;
