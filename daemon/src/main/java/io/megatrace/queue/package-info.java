/** Finds, locks, reads and releases the queues of traced processes. */
package io.megatrace.queue;
