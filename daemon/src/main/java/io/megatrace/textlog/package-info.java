/** Reads rank logs, ours or the original Megatrace's, back as events. */
package io.megatrace.textlog;
