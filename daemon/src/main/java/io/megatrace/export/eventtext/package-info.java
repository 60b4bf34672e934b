/** The minimal profiler plugin's text, one line an event. */
package io.megatrace.export.eventtext;
