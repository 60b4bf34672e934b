/** Finds stragglers, pauses and slow links. */
package io.megatrace.diagnose.slow;
