/** Prometheus metrics of the daemon and of the watcher. */
package io.megatrace.metrics;
