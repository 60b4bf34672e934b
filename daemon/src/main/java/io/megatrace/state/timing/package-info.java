/** The part of a rank's state that keeps times, for finding slowdowns. */
package io.megatrace.state.timing;
