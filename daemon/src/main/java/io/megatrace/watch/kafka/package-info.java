/** Carries the ranks' states from the nodes to a watcher through Kafka. */
package io.megatrace.watch.kafka;
