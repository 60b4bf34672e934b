/** Profiler events as NDJSON. */
package io.megatrace.export.ndjson;
