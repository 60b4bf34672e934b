/** The interface that a user's own export format implements. */
package io.megatrace.output;
