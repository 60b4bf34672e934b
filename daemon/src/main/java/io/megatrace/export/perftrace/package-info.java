/** Annotations in PerfTrace's format. */
package io.megatrace.export.perftrace;
