/** Sorts ranks into workloads by the communicators that they share. */
package io.megatrace.source.workload;
