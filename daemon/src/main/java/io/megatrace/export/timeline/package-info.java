/** A timeline for Perfetto. */
package io.megatrace.export.timeline;
