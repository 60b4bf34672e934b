/** Puts an operation's events together, with its time on the GPU. */
package io.megatrace.operation;
